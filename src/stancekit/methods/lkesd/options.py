"""The options of lkesd, with the paper's ablations."""

from pathlib import Path
from typing import ClassVar

from pydantic import Field

from stancekit.methods.tuning import TuningOptions


class LkesdOptions(TuningOptions):
    layers: int | None = Field(None, ge=1)
    #: The rate of the layers that the backbone does not have.
    new_rate: float = Field(5e-4, gt=0)
    #: Posts with no labels, which the graph takes in too.
    unlabelled: Path | None = None
    outside: bool = True
    graph: bool = True
    #: Off, the three vectors are concatenated.
    fusion: bool = True
    #: The paper's lambda: how far a hashtag's subgraph reaches.
    hops: int = Field(2, ge=1, le=3)
    #: The weight of the attended tokens beside the three vectors.
    gamma: float = Field(0.5, ge=0)

    presets: ClassVar = {
        "paper": {
            "backbone": "google-bert/bert-base-uncased",
            "layers": 12,
            "rank": 0,
            "rate": 2e-5,
            "new_rate": 2e-4,
            "batch_size": 32,
        }
    }
