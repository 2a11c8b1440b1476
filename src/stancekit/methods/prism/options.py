"""The options of prism, with the paper's ablations."""

from typing import ClassVar

from pydantic import Field

from stancekit.methods.base import ThreadOptions


class PrismOptions(ThreadOptions):
    #: The image-text model that is tuned. Without one, it is an in-process --llm, or a small one.
    backbone: str | None = None
    thread_tokens: int = Field(256, ge=16, le=32_000)
    images: bool = True
    #: Captions that say what each image means in its thread.
    intent: bool = True
    #: Five trait scores from the author's earlier posts.
    persona: bool = False
    #: Those posts themselves, where there is no persona.
    history: bool = False
    #: The share of the loss that goes to writing the reply. 0 leaves that task out.
    generation: float = Field(0.3, ge=0, lt=1)
    #: 0 leaves the backbone as it is. By default, a few rows get more epochs than many.
    epochs: int | None = Field(None, ge=0, le=100)
    #: How many of the language model's top layers get adapters. By default, half.
    layers: int | None = Field(None, ge=1)
    rank: int = Field(8, ge=1, le=512)
    rate: float = Field(1.5e-3, gt=0)
    batch_size: int = Field(4, ge=1)

    presets: ClassVar = {
        "paper": {
            "backbone": "Qwen/Qwen2.5-VL-7B-Instruct",
            "persona": True,
            "history": True,
            "thread_tokens": 2_048,
            "epochs": 5,
            "rate": 1e-5,
            "batch_size": 16,
        }
    }
