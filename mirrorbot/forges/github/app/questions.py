"""What can be asked about a repository in a batch: each a GraphQL field, and how to read it."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from mirrorbot.forges.reply import Json

Answer = TypeVar("Answer")
_FACTS = "nameWithOwner isPrivate defaultBranchRef { name target { oid } }"


class Facts(NamedTuple):
    name: str
    """As it is now, which differs from the name asked about after a rename."""
    private: bool
    default_branch: str | None
    archived: bool = False
    disabled: bool = False
    is_fork: bool = False
    parent: str | None = None


class Blob(NamedTuple):
    id: str
    size: int
    content: bytes | None
    """None when GraphQL cannot give it exactly: it is long, or not UTF-8."""


class OpenPull(NamedTuple):
    number: int
    labels: frozenset[str]


class Page(NamedTuple):
    refs: dict[str, str]
    next: str | None


@dataclass(frozen=True, slots=True)
class Question(ABC, Generic[Answer]):
    """One thing to ask. The answer is None where it, or the repository, does not exist."""

    repository: str

    @abstractmethod
    def selection(self, alias: str) -> str: ...

    @abstractmethod
    def read(self, data: Json) -> Answer | None: ...

    def implied(self, data: Json) -> "dict[Question[Any], object]":
        """Other questions that the same data answers."""
        return {}


@dataclass(frozen=True, slots=True)
class About(Question[Facts]):
    def selection(self, alias: str) -> str:
        return f"{_FACTS} isArchived isDisabled isFork parent {{ {_FACTS} }}"

    def read(self, data: Json) -> Facts:
        return Facts(
            name=data["nameWithOwner"],
            private=data["isPrivate"],
            default_branch=(data["defaultBranchRef"] or {}).get("name"),
            archived=data["isArchived"],
            disabled=data["isDisabled"],
            is_fork=data["isFork"],
            parent=(data["parent"] or {}).get("nameWithOwner"),
        )

    def implied(self, data: Json) -> dict[Question[Any], object]:
        answers: dict[Question[Any], object] = {}
        for name, side in ((self.repository, data), (self.read(data).parent, data["parent"])):
            if name and (ref := side["defaultBranchRef"]):
                answers[Basics(name)] = Basics(name).read(side)
                answers[Tip(name, ref["name"])] = ref["target"]["oid"]
        return answers


@dataclass(frozen=True, slots=True)
class Basics(About):
    """The part of `About` that comes free for a fork's parent."""

    def selection(self, alias: str) -> str:
        return _FACTS

    def read(self, data: Json) -> Facts:
        default_branch = (data["defaultBranchRef"] or {}).get("name")
        return Facts(data["nameWithOwner"], data["isPrivate"], default_branch)

    def implied(self, data: Json) -> dict[Question[Any], object]:
        ref = data["defaultBranchRef"]
        return {Tip(self.repository, ref["name"]): ref["target"]["oid"]} if ref else {}


@dataclass(frozen=True, slots=True)
class File(Question[Blob]):
    """A file on the default branch."""

    path: str

    def selection(self, alias: str) -> str:
        expression = _quoted(f"HEAD:{self.path}")
        return (
            f"{alias}: object(expression: {expression}) {{ ... on Blob {{ oid byteSize text }} }}"
        )

    def read(self, data: Json) -> Blob | None:
        if not data:
            return None
        content = (data["text"] or "").encode(errors="replace")
        is_exact = len(content) == data["byteSize"]
        return Blob(data["oid"], data["byteSize"], content if is_exact else None)


@dataclass(frozen=True, slots=True)
class Tip(Question[str]):
    branch: str

    def selection(self, alias: str) -> str:
        name = _quoted(f"refs/heads/{self.branch}")
        return f"{alias}: ref(qualifiedName: {name}) {{ target {{ oid }} }}"

    def read(self, data: Json) -> str | None:
        return str(data["target"]["oid"]) if data else None


@dataclass(frozen=True, slots=True)
class OpenPulls(Question[tuple[OpenPull, ...]]):
    """Open pull requests between two of its own branches. None if too many to see at once."""

    head: str
    base: str

    def selection(self, alias: str) -> str:
        between = f"headRefName: {_quoted(self.head)}, baseRefName: {_quoted(self.base)}"
        return (
            f"{alias}: pullRequests({between}, states: OPEN, first: 2) {{ totalCount nodes {{ "
            "number isCrossRepository labels(first: 30) { totalCount nodes { name } } } }"
        )

    def read(self, data: Json) -> tuple[OpenPull, ...] | None:
        lists = [data, *(pull["labels"] for pull in data["nodes"])]
        if any(each["totalCount"] > len(each["nodes"]) for each in lists):
            return None
        return tuple(
            OpenPull(pull["number"], frozenset(label["name"] for label in pull["labels"]["nodes"]))
            for pull in data["nodes"]
            if not pull["isCrossRepository"]
        )


@dataclass(frozen=True, slots=True)
class Refs(Question[Page]):
    prefix: str
    after: str | None = None

    def selection(self, alias: str) -> str:
        which = f"refPrefix: {_quoted(self.prefix)}, first: 100, after: {_quoted(self.after)}"
        return (
            f"{alias}: refs({which}) {{ pageInfo {{ hasNextPage endCursor }} "
            "nodes { name target { oid } } }"
        )

    def read(self, data: Json) -> Page:
        refs = {ref["name"]: ref["target"]["oid"] for ref in data["nodes"]}
        return Page(
            refs, data["pageInfo"]["endCursor"] if data["pageInfo"]["hasNextPage"] else None
        )


def repository_selection(alias: str, repository: str, fields: list[str]) -> str:
    owner, _, name = repository.partition("/")
    which = f"owner: {_quoted(owner)}, name: {_quoted(name)}"
    return f"{alias}: repository({which}) {{ {' '.join(fields)} }}"


def _quoted(text: str | None) -> str:
    """Quote a name so that it stays text. A JSON string is a GraphQL string."""
    return json.dumps(text, ensure_ascii=False).encode(errors="replace").decode()
