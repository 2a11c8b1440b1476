"""Settings of the command's own process, which a library must leave alone."""

import ctypes
import gc
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune() -> None:
    # Posts come and go by the million and form no cycles, so looking for cycles often is wasted.
    gc.set_threshold(200_000)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    # Arrow's own allocator holds on to hundreds of megabytes that it has freed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # oneDNN and torch each keep a kernel for the last 1,024 shapes of batch, in hundreds of MB.
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "64")
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # Otherwise glibc hands each layer's buffers back to the kernel, which zeroes them again.
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)
