"""What the `real` tests need from the machine. In CI a missing piece is a failure."""

import os
import shutil
from pathlib import Path

import pytest


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_path(variable):
    if not os.environ.get(variable) or not Path(os.environ[variable]).exists():
        missing(f"{variable} to name a file or folder that exists")
    return Path(os.environ[variable])


def need_program(name):
    return shutil.which(name) or missing(f"{name} on PATH")
