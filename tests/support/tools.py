"""Outside programs and packages that some tests need."""

import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
GPUDIBS = str(Path(sys.executable).with_name("gpudibs"))


def _absent(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(name):
    return shutil.which(name) or _absent(name)


def npm_file(path):
    file = ROOT / ".cache/node_modules" / path
    return file if file.exists() else _absent(f"{path} from npm, which `make test` installs")
