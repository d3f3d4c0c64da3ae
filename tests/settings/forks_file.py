"""Reads text as the config that a fork carries."""

import pytest

from mirrorbot.settings.forks import Fork, mirrors_from_bytes
from mirrorbot.settings.problems import ConfigError

PULL, OURS = ".github/pull.yml", ".github/mirrorbot.yml"


RESET = "rules:\n  - base: main\n    upstream: up:main\n    mergeMethod: hardreset\n"


def fork(files=None, name="acme/x", parent="up/project", **options):
    def fetch(repository, path):
        text = (files or {}).get(f"{repository}/{path}")
        return None if text is None else text.encode()

    return Fork(name, parent, fetch=fetch, **options)


def read(text, path=PULL, **options):
    return mirrors_from_bytes(text.encode(), path, fork(**options))


def problems(text, path=PULL, **options):
    with pytest.raises(ConfigError) as caught:
        read(text, path, strict=True, **options)
    return [str(problem) for problem in caught.value.problems]


def rule(*lines, upstream="up:main", **options):
    text = "\n    ".join([f"rules:\n  - base: main\n    upstream: {upstream}", *lines])
    (only,) = read(text, **options)
    return only
