"""Choose the device and the precision."""

from dataclasses import dataclass

import torch

from stancekit.core.errors import InputError
from stancekit.core.runtime import Runtime


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype

    @property
    def batch_tokens(self) -> int:
        return 768 if self.device.type == "cpu" else 16_384

    @property
    def chunk_size(self) -> int:
        """Characters that a base-sized encoder reads in 10 to 15 seconds on two cores, or a GPU."""
        if self.device.type == "cuda":
            return 600_000
        return 36_000 if self.dtype == torch.float32 and self.device.type == "cpu" else 120_000

    def describe(self) -> dict[str, str]:
        precision = "bf16" if self.dtype == torch.bfloat16 else "fp32"
        return {"device": self.device.type, "precision": precision}


def _device(name: str) -> torch.device:
    present = ["cpu"]
    present += ["mps"] if torch.backends.mps.is_available() else []
    present += [f"cuda:{number}" for number in reversed(range(torch.cuda.device_count()))]
    wanted = {"auto": present[-1], "cuda": "cuda:0"}.get(name.lower(), name.lower())
    if wanted not in present:
        raise InputError(
            f'There is no device "{name}" here.\nGive --device one of: auto, {", ".join(present)}.'
        )
    return torch.device(wanted)


def _has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def choose(runtime: Runtime) -> Hardware:
    if runtime.precision not in ("auto", "fp32", "bf16"):
        raise InputError(f'There is no precision "{runtime.precision}". Use auto, fp32 or bf16.')
    device = _device(runtime.device)
    half = _has_fast_bf16(device) if runtime.precision == "auto" else runtime.precision == "bf16"
    return Hardware(device, torch.bfloat16 if half else torch.float32)
