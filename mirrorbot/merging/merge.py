"""The result of a merge, as resolvers get it and hand it on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from mirrorbot.git.repository import Repository, TreeEntry
from mirrorbot.results import Conflict, Resolution, Trust

Owner = Literal["fork", "upstream"]


@dataclass(frozen=True)
class Versions:
    """The three versions of a conflicted file. One that lacks the file is None."""

    base: TreeEntry | None = None
    fork: TreeEntry | None = None
    upstream: TreeEntry | None = None
    moved_aside: tuple[str, ...] = ()
    """The names that git gave it in the tree, since a folder or a link has its own."""
    unmerged: tuple[str, ...] = field(default=(), compare=False)
    """Its entries, as `git ls-files --unmerged` prints them."""

    @property
    def mode(self) -> str:
        """The mode of the merged file: that of the side which changed it."""
        modes = [entry.mode for entry in (self.fork, self.upstream) if entry]
        changed = [mode for mode in modes if not self.base or mode != self.base.mode]
        return (*changed, *modes, "100644")[0]


@dataclass(frozen=True)
class Sides:
    """The commits that were merged. In a cherry-pick, one is a stand-in for the tree."""

    fork: str
    upstream: str
    incoming: Owner = "upstream"
    """Whose commit git calls theirs."""
    is_pick: bool = False

    @property
    def picked(self) -> Owner | None:
        """Whose commit was cherry-picked; None in a merge."""
        return self.incoming if self.is_pick else None


@dataclass(frozen=True)
class Merge:
    tree: str
    """Holds the resolved files, and conflict markers in the files of `conflicts`."""
    conflicts: Mapping[str, str]
    """The files left for a person, each with its kind of conflict."""
    stops: Mapping[str, Conflict] = field(default_factory=dict)
    """Every file at which git stops, resolved or not."""
    versions: Mapping[str, Versions] = field(default_factory=dict, compare=False)
    """For each of `stops`."""
    sides: Sides | None = field(default=None, compare=False)
    """Known whenever there are `stops`."""

    def settled(
        self,
        cache: Repository,
        resolutions: Mapping[str, Resolution],
        modes: Mapping[str, str] | None = None,
    ) -> "Merge":
        """This merge with those files resolved. A suggestion is noted, and changes no file."""
        absent = TreeEntry("000000", "0" * len(self.tree))
        done = {path: r for path, r in resolutions.items() if r.trust is not Trust.SUGGESTION}
        entries = {name: absent for path in done for name in self.versions[path].moved_aside}
        for path, resolution in done.items():
            mode = (modes or {}).get(path) or self.versions[path].mode
            entries[path] = TreeEntry(mode, resolution.blob) if resolution.blob else absent
        noted = {p: replace(self.stops[p], resolution=r, note="") for p, r in resolutions.items()}
        return replace(
            self,
            tree=cache.edit_tree(self.tree, entries),
            conflicts={path: kind for path, kind in self.conflicts.items() if path not in done},
            stops={**self.stops, **noted},
        )

    def noting(self, notes: Mapping[str, str]) -> "Merge":
        """This merge, with the reason why each of those files is left for a person."""
        noted = {path: replace(self.stops[path], note=note) for path, note in notes.items()}
        return replace(self, stops={**self.stops, **noted})


Resolver = Callable[[Merge], Merge]
