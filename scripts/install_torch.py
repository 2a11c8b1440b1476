"""Install PyTorch into the running environment, without CUDA unless there is an NVIDIA GPU."""

import importlib.util
import shutil
import subprocess
import sys

CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def main() -> None:
    # PyPI's build brings gigabytes of CUDA on Linux alone, so elsewhere pip's own choice is right.
    if importlib.util.find_spec("torch") or sys.platform != "linux" or shutil.which("nvidia-smi"):
        return
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--retries", "1", "torch"]
    if subprocess.run([*install, "--index-url", CPU_INDEX], capture_output=True).returncode:
        print("PyTorch's CPU build is out of reach, so pip will take the larger one from PyPI.")


if __name__ == "__main__":
    main()
