"""Install PyTorch into the running environment, without CUDA unless there is an NVIDIA GPU."""

import importlib.util
import shutil
import subprocess
import sys

CPU_BUILD = "torch==2.13.0+cpu"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def main() -> None:
    # PyPI's build brings gigabytes of CUDA on Linux alone, so elsewhere pip's own choice is right.
    if importlib.util.find_spec("torch") or sys.platform != "linux" or shutil.which("nvidia-smi"):
        return
    install = [sys.executable, "-m", "pip", "install", "--quiet", CPU_BUILD]
    # A mirror or wheel folder that pip already knows comes before PyTorch's own index.
    if subprocess.run(install, capture_output=True).returncode:
        subprocess.run([*install, "--index-url", CPU_INDEX], check=True)


if __name__ == "__main__":
    main()
