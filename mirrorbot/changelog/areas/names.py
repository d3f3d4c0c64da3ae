"""Comparing names and tags, and spelling them as a project's own people do."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

LONGEST_NAME = 40


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PUNCTUATION = re.compile(r"[^\w+#]|_")
_LONGEST_ACRONYM = 4
_FEWEST_USES = 3
_ACRONYM = re.compile(r"[b-df-hj-np-tv-xz]+|[a-z]pu|io|ui|api|cli")
_NESTING = re.compile(r"[:/,|]")
_NOT_A_NAME = re.compile(r"[\W\d]*|v\d.*|[A-Z]+-\d+|#\d+|(\S+\s+){3}.*")
_KINDS = word_set(
    "nfc nfci wip rfc draft fix fixes fixed bug bugfix hotfix feat feature chore cleanup refactor "
    "refactoring style lint perf revert reverts rollback rollforward reland backport cherrypick "
    "test tests testing doc docs documentation build ci deps dev internal minor nit typo misc "
    "breaking security update add remove release bumpversion skipci ciskip other all"
)
# Folders that hold subjects more than they are one.
CONTAINERS = word_set(
    "addons app backend backends client cmd compiler components connectors contrib core drivers "
    "extensions features frontend integrations plugins providers python server thirdparty tools "
    "web webapp"
)
# These say too little without the folder above them.
GENERIC_WORDS = CONTAINERS | word_set(
    "api base common config framework helpers kernels layers models ops platform runtime service "
    "shared support types ui util utils"
)


@lru_cache(maxsize=8192)
def fold(name: str) -> str:
    """What is left of a name without its case and punctuation."""
    return _PUNCTUATION.sub("", name).casefold()


@lru_cache(maxsize=4096)
def tag_parts(tag: str) -> tuple[str, ...]:
    """The names of code in a tag: `Pallas:GPU` has two, `NFC` none."""
    parts = (part.strip() for part in _NESTING.split(tag[: 4 * LONGEST_NAME]))
    return tuple(
        part
        for part in parts
        if len(part) <= LONGEST_NAME
        and not _NOT_A_NAME.fullmatch(part)
        and fold(part)
        and fold(part) not in _KINDS
    )


def tag_keys(tags: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(fold(part) for tag in tags for part in tag_parts(tag)))


def nested_keys(tag: str) -> set[str]:
    """Everything that a user might write to mean this tag, kinds included."""
    return {fold(tag), *map(fold, _NESTING.split(tag))} - {""}


def own_keys(word: str) -> set[str]:
    """The names that a package goes by: `acme-parser`, and just `parser`."""
    return {fold(word), fold(word.partition("-")[2])} - {""}


def fit(name: str) -> str:
    """One printable line, short enough for a heading. Both ends stay, since either may differ."""
    name = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    if len(name) <= LONGEST_NAME:
        return name
    half = LONGEST_NAME // 2
    return f"{name[: half - 1]}…{name[-half:]}"


class Spelling:
    """How the project writes a word: `TPU`, `Objective-C`, `tf.data`; failing that, `Grappler`."""

    def __init__(self, tags: Iterable[str], titles: Iterable[str]) -> None:
        self._tags: dict[str, Counter[str]] = {}
        for tag in tags:
            for part in tag_parts(tag):
                self._tags.setdefault(fold(part), Counter())[part] += 1
        self._text = f" {' '.join(title[:200] for title in titles)} "
        self._capitals: dict[str, Counter[str]] = {}
        for word, count in Counter(self._text.split()).items():
            if word.islower():
                continue
            if "-" in word and all(part[:1].isupper() for part in word.split("-")):
                self._capitals.setdefault(word.lower().replace("-", ""), Counter())[word] = count
            elif not word.istitle():
                self._capitals.setdefault(word.lower(), Counter())[word] = count

    def of(self, word: str) -> str:
        """The name for a folder or a file's stem."""
        if not word.isalnum():
            return word
        name = self._with_capitals(fold(word)) or word
        if not (name.isalpha() and name.islower()):
            return name
        return name.upper() if _ACRONYM.fullmatch(name) else name.capitalize()

    def of_tag(self, key: str) -> str:
        return self._with_capitals(key) or _commonest(self._tags.get(key) or Counter([key]))

    def _with_capitals(self, key: str) -> str | None:
        written = self._tags.get(key, Counter()) + self._capitals.get(key, Counter())
        mixed = Counter({f: n for f, n in written.items() if f[1:] != f[1:].lower()})
        capitals = mixed.pop(key.upper(), 0)
        plain = self._text.count(f" {key} ")
        # People often type `webgl` for WebGL, but seldom `CORE` for core.
        # One person's habit would rename the area in every range that holds their commit.
        is_habit = mixed.total() >= _FEWEST_USES or (key in self._tags and not plain)
        if mixed and is_habit and mixed.total() * 4 >= plain + capitals:
            return _commonest(mixed)
        if capitals >= max(2, plain / 2) and len(key) <= _LONGEST_ACRONYM:
            return key.upper()
        return None


def _commonest(forms: Counter[str]) -> str:
    return min(forms, key=lambda form: (-forms[form], form))
