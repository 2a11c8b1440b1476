"""The options of mvsd-gcn, with the paper's ablations."""

from typing import ClassVar

from pydantic import Field

from stancekit.methods import networks
from stancekit.methods.finetune import FinetuneOptions
from stancekit.nn.backbone import SENTENCES


class MvsdGcnOptions(FinetuneOptions, networks.NetworkOptions):
    node_backbone: str = SENTENCES
    #: Tune the node encoder too, which is several times slower.
    train_nodes: bool = False
    width: int = Field(128, ge=4, le=2048, multiple_of=4)
    graph_epochs: int | None = Field(None, ge=1)
    #: Off, every edge counts the same whatever its stance, as in a plain GCN.
    relations: bool = True
    attention: bool = True
    text_view: bool = True
    graph_view: bool = True

    presets: ClassVar = {
        "paper": {
            "backbone": "google-bert/bert-base-cased",
            "node_backbone": "google-bert/bert-base-cased",
            "train_nodes": True,
            "width": 768,
            "rate": 1e-5,
            "edges": "llm",
        }
    }
