"""The options of dual-encoder, with a switch for each part."""

from typing import ClassVar

from pydantic import Field

from stancekit.methods.tuning import TuningOptions


class DualEncoderOptions(TuningOptions):
    #: The lower layers, which are frozen and serve both encoders. By default, two thirds.
    shared_layers: int | None = Field(None, ge=0)
    #: Off, one encoder reads both posts and targets.
    separate: bool = True
    #: Off, a post has one vector for all targets, under a linear classifier.
    attention: bool = True
    #: Follow each post with a statement that names no target, if the backbone judges entailment.
    cue: bool = True
    #: The weights of the two added losses. 0 leaves one out.
    contrastive: float = Field(0.1, ge=0)
    robustness: float = Field(1.0, ge=0)
    temperature: float = Field(0.1, gt=0)
    #: Learn the labels from mistyped copies of the training posts too.
    augment: bool = True
    #: Afterwards train the fusion alone, on the finished encoders, with labels weighted evenly.
    refit: bool = True
    #: Merge variant spellings.
    normalise: bool = True
    #: Drop hashtags and mentions, where they would be read as words.
    strip_tags: bool = False
    cache_mb: int = Field(2048, ge=0)

    @property
    def statement(self) -> str | None:
        return "The author of this text supports this." if self.cue else None

    presets: ClassVar = {
        "paper": {
            "attention": False,
            "cue": False,
            "refit": False,
            "strip_tags": True,
            "shared_layers": 5,
            "rank": 0,
            "rate": 2e-5,
        }
    }
