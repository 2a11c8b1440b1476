"""Where a model runs on this occasion. None of it is saved with the model."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Runtime:
    device: str = "auto"
    precision: Literal["auto", "fp32", "bf16"] = "auto"
