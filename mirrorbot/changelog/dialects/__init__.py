"""What each forge, exporter and robot writes into commit messages, as data.

To add one, write a module here with a `DIALECT`, and put its name in `_MODULES`.
"""

from importlib import import_module

from mirrorbot.changelog.dialects.dialect import Dialect

_MODULES = (
    "github",
    "gitea",
    "gitlab",
    "bitbucket",
    "azure",
    "bors",
    "copybara",
    "gerrit",
    "robots",
)

_EACH: list[Dialect] = [import_module(f"{__name__}.{name}").DIALECT for name in _MODULES]
DIALECTS = Dialect._make(sum(field, ()) for field in zip(*_EACH, strict=True))
"""All of them in one. Where two match, the earlier module's counts."""


def any_of(patterns: tuple[str, ...]) -> str:
    return f"(?:{'|'.join(patterns)})"
