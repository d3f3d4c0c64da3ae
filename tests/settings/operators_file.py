"""Loads text as the operator's mirrorbot.yml."""

from pathlib import Path

import pytest

from mirrorbot.settings.load import load_config
from mirrorbot.settings.problems import ConfigError


def load(text, name="mirrorbot.yml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(name)


def mirror(*lines):
    (only,) = load("\n    ".join(["mirrors:\n  - fork: acme/x", *lines])).mirrors
    return only


def problems(text):
    with pytest.raises(ConfigError) as caught:
        load(text)
    return [(problem.place.line, problem.message) for problem in caught.value.problems]
