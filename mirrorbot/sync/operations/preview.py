"""Merges two revisions of a local repository, to see what a sync would do."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mirrorbot.errors import UsageError
from mirrorbot.git.local import LocalRepository
from mirrorbot.git.repository import Repository
from mirrorbot.git.trees import read_blobs
from mirrorbot.home import Home
from mirrorbot.merging.built_in import BuiltInRules, built_in_rules
from mirrorbot.merging.finishing import finished
from mirrorbot.merging.merger import Merger, Resolver
from mirrorbot.results import Conflict, NameAtRisk
from mirrorbot.risks import names_at_risk
from mirrorbot.sync.operations.local_history import Clone
from mirrorbot.sync.stored.provenance import tracked_within, view_of

Configure = Callable[[BuiltInRules], Resolver | None]
"""Applies a mirror's settings to the built-in rules."""


def unconfigured(rules: BuiltInRules) -> Resolver:
    return finished(rules.cache, rules)


@dataclass(frozen=True)
class Preview:
    fork_commit: str
    upstream_commit: str
    has_news: bool
    """Upstream has commits that the fork lacks."""
    conflicts: tuple[Conflict, ...]
    at_risk: tuple[NameAtRisk, ...]
    shown: bytes | None = None
    """The resolved file that was asked for."""


def preview(
    folder: Path,
    fork_revision: str,
    upstream_revision: str,
    home: Home,
    configure: Configure = unconfigured,
    show: str | None = None,
) -> Preview:
    local = LocalRepository(folder)
    tip, upstream = local.commit(fork_revision), local.commit(upstream_revision)
    clone = Clone(local, fork_revision, upstream_revision)
    with local.borrowed() as cache:
        # What was squashed in earlier counts as merged, as it does in a sync.
        fork = view_of(cache, tip, tracked_within(cache, tip, [upstream]))
        if not (bases := cache.merge_bases(fork, upstream)):
            raise UsageError(
                f"{fork_revision} and {upstream_revision} have no commit in common; if this clone "
                "is shallow, run `git fetch --unshallow`."
            )
        rules = built_in_rules(
            cache, home, fork, upstream, lambda: clone.history([tip], [upstream])
        )
        merged = Merger(cache, resolver=configure(rules)).merge(fork, upstream)
        conflicts = tuple(merged.stops[path] for path in sorted(merged.stops))
        at_risk = names_at_risk(
            cache, fork=fork, upstream=upstream, bases=bases, merged_tree=merged.tree
        )
        shown = None if show is None else _resolved_file(cache, conflicts, show)
    return Preview(tip, upstream, upstream not in bases, conflicts, at_risk, shown)


def _resolved_file(cache: Repository, conflicts: tuple[Conflict, ...], path: str) -> bytes:
    resolutions = {conflict.path: conflict.resolution for conflict in conflicts}
    if (path := posixpath.normpath(path)) not in resolutions:
        raise UsageError(
            f"{path} is not among the conflicts; give its path from the top of the repository, "
            "as `preview` lists it."
        )
    if not (resolution := resolutions[path]):
        raise UsageError(f"{path} has no resolution or suggestion; it is left for a person.")
    if not (blob := resolution.blob):
        raise UsageError(f"The resolution of {path} is to delete it.")
    return read_blobs(cache, [blob])[blob]
