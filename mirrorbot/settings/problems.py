"""What is wrong with a config, and where."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

from mirrorbot.errors import UsageError

_MOST_SHOWN = 50


class Position(NamedTuple):
    file: str
    line: int


class Problem(NamedTuple):
    place: Position | None
    """None for settings that came from the command line."""
    message: str
    """Never quotes a value, which could be a secret in the wrong place."""

    def __str__(self) -> str:
        where = f"{self.place.file}:{self.place.line}: " if self.place else ""
        return "".join(c if c.isprintable() else "?" for c in where + self.message)


class ConfigError(UsageError):
    """Every problem found, in the order of the file."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = sorted(dict.fromkeys(problems), key=lambda problem: problem.place or ())
        lines = [str(problem) for problem in self.problems[:_MOST_SHOWN]]
        if (count := len(self.problems)) > 1:
            shown = f", of which the first {_MOST_SHOWN} are" if count > _MOST_SHOWN else ""
            lines.insert(0, f"found {count} problems{shown}:")
        super().__init__("\n".join(lines))


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is probably a misspelling of."""
    by_spelling = {_spelling(choice): choice for choice in choices}
    matches = get_close_matches(_spelling(word[:100]), by_spelling, n=1, cutoff=0.7)
    return by_spelling[matches[0]] if matches else None


def looks_like_key(text: str) -> bool:
    """Whether the text could be a key, and so may be shown. Anything else may be a secret."""
    return len(text) < 25 and text.isascii() and text.replace("_", "").replace("-", "").isalpha()


def _spelling(word: str) -> str:
    return word.casefold().replace("_", "").replace("-", "")
