"""What a changelog is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Status = Literal["landed", "rolled-back", "relanded", "rollback"]
OTHER_AREA = "Other"
URGENT_KINDS = ("breaking", "security", "deprecation")
"""The kinds of note that are also the reasons of highlights."""


@dataclass(frozen=True)
class AreaOverride:
    paths: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class ChangelogOptions:
    origin_labels: tuple[str, ...] | None = None
    """Labels of the lines that carry an origin id; None means the built-in ones."""
    areas: Mapping[str, AreaOverride] = field(default_factory=dict)
    mute: tuple[str, ...] = ()
    watch_paths: tuple[str, ...] = ()
    watch_words: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    """Only changes that touch these paths are listed and counted."""


@dataclass(slots=True)
class Note:
    """A sentence that upstream wrote for its users, in its release notes or in a fragment."""

    text: str
    """Empty for a fragment whose content could not be read."""
    path: str
    heading: str = ""
    kinds: tuple[str, ...] = ()
    """Any of breaking, security, deprecation, feature, improvement, fix and internal."""
    about_other_work: bool = False
    """The change only wrote the note, and the work that it tells of was not found."""
    headline: bool = False
    """Upstream sets it apart: in bold, under `Highlights`, or as the sum of many changes."""


@dataclass(slots=True)
class Change:
    title: str
    commits: list[str]
    """The commit to link to comes first."""
    origin_ids: list[str] = field(default_factory=list)
    author: str | None = None
    pull_request: int | None = None
    pull_request_url: str | None = None
    """Where an imported pull request lives, which may be another project."""
    kind: str = "change"
    """feature, fix, performance, docs, test, refactor, build, chore, revert, internal or change."""
    tags: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    status: Status = "landed"
    touches_fork: bool = False
    area: str = OTHER_AREA
    area_aliases: list[str] = field(default_factory=list)
    """Every name that its area answers to: parents, folded children and tags."""
    body: str = ""
    """The message after its title, without ids and export markers."""
    release_note: str | None = None
    notes: Sequence[Note] = ()
    """What upstream's release notes say of it, the most urgent first."""
    marked_breaking: bool = False
    """Its author said so with a convention such as `feat!:`."""
    deprecation_marker: tuple[str, str] | None = None
    """A path, and a line that it adds there to mark something as deprecated."""
    parts: Sequence["Change"] = ()
    """The commits of a merged pull request, each as it describes itself."""
    undoes: str | None = None
    """The title of what it takes back, when it keeps its own because it says more."""
    described_by_paths: bool = False
    """The message said nothing, so the title was made from the files."""
    titled_by_rollback: bool = False
    """What it undoes is not in the history, so the title is the rollback's own."""
    files_added: int = 0
    files_deleted: int = 0
    files_modified: int = 0
    fork_paths: list[str] = field(default_factory=list)
    """Those of its paths that the fork has changed too."""
    undoes_fork_content: bool = False
    """A rollback whose target is known, and is in the fork (or, with no fork, before the range)."""


@dataclass(slots=True)
class Area:
    name: str
    changes: list[Change]
    """Most notable first."""
    muted: bool = False


@dataclass(slots=True)
class FoldedGroup:
    reason: str
    """generated, dependencies, series, merge, reimport, duplicate or batch."""
    title: str
    commits: list[str]
    origin_ids: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    fork_paths: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Highlight:
    reason: str
    title: str
    commits: list[str]
    detail: str = ""
    """Why it matters, as a short phrase."""
    area: str | None = None
    pull_request: int | None = None
    pull_request_url: str | None = None


@dataclass(slots=True)
class Changelog:
    commit_count: int
    summary: str
    highlights: list[Highlight]
    areas: list[Area]
    folded: list[FoldedGroup]
    closing_references: list[str] = field(default_factory=list)
    """Issues that the commits' own messages would close: `#12`, `owner/name#34`."""
    unread_notes: list[str] = field(default_factory=list)
    """The files of release notes that changed, but whose content could not be read."""

    @property
    def changes(self) -> list[Change]:
        return [change for area in self.areas for change in area.changes]
