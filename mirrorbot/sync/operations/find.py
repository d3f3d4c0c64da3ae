"""Whether a fork has one of upstream's changes, and whether it was rolled back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from mirrorbot.changelog.messages.identity import identify
from mirrorbot.changelog.model import Change
from mirrorbot.git.repository import Commit, Repository, displayable
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.arrivals import changelog_of
from mirrorbot.sync.connection import Connection, connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.observe.fork_branch import ForkBranch, observe_branch
from mirrorbot.sync.observe.ownership import keep_filter
from mirrorbot.sync.operations.lookup import Query, matching
from mirrorbot.sync.selection import branch_pairs
from mirrorbot.sync.stack.content import holds, lacks
from mirrorbot.sync.stack.picking import is_empty
from mirrorbot.sync.stack.twins import uncopied

__all__ = ["Finding", "Query", "find_change", "presence_in"]

Presence = Literal["present", "absent", "rolled-back", "relanded", "unknown"]
_UNDONE = ("rolled-back", "rollback")
_VERSIONS_SEARCHED = 50


@dataclass(frozen=True)
class Finding:
    mirror: str
    branch: str | None
    in_fork: Presence | None
    """None for a watch-only mirror."""
    in_upstream: Presence
    title: str | None = None
    commit: str | None = None
    error: str | None = None
    skipped_paths: tuple[str, ...] = ()
    """The fork has the commit but not its changes to these, as happens with `keep`."""
    missing_commits: tuple[str, ...] = ()
    """What the fork lacks of a change that it has only in part, and which counts as absent."""


def find_change(mirror: Mirror, context: SyncContext, query: Query) -> list[Finding]:
    mirror.require_variables()
    with connect(mirror, context) as connection:
        pairs = branch_pairs(connection)
        return [_find(connection, branch, source, query) for branch, source in pairs.items()]


def _find(connection: Connection, branch: str, source: str, query: Query) -> Finding:
    mirror, name = connection.mirror, connection.mirror.name
    absent: Presence | None = "absent" if mirror.fork else None
    upstream_tip = connection.upstream.fetch_branch(source)
    fork_branch = None
    # A glob also matches branches that the fork does not have yet, or no longer wants.
    if mirror.fork and (branch in connection.fork.branches or not mirror.branches):
        fork_branch = observe_branch(connection, branch, [upstream_tip])
    matches = matching(connection, upstream_tip, query)
    if not matches and fork_branch:
        matches = matching(connection, fork_branch.view, Query(query.origin_id, query.commit))
    if not matches:
        return Finding(name, branch, absent, "absent")
    oldest = matches[-1]
    in_upstream, change = presence_in(connection, upstream_tip, upstream_tip, matches, query)
    title = identify(oldest.message, mirror.changelog.origin_labels).title
    title = title or (change.title if change else oldest.title)
    if not fork_branch:
        return Finding(name, branch, absent, in_upstream, title, oldest.sha)
    in_fork, _ = presence_in(connection, fork_branch.tip, fork_branch.view, matches, query)
    if in_fork == "present" and (missing := _missing_parts(connection, fork_branch, matches)):
        return Finding(
            name, branch, "absent", in_upstream, title, oldest.sha, missing_commits=missing
        )
    skipped: tuple[str, ...] = ()
    if in_fork != "rolled-back":
        skipped = _skipped_paths(connection, fork_branch, upstream_tip, oldest)
    return Finding(name, branch, in_fork, in_upstream, title, oldest.sha, skipped_paths=skipped)


def presence_in(
    connection: Connection, tip: str, view: str, matches: Sequence[Commit], query: Query
) -> tuple[Presence, Change | None]:
    """What the branch's history says of a change, corrected by what its files hold."""
    cache, oldest = connection.cache, matches[-1]
    ids = set(identify(oldest.message, connection.mirror.changelog.origin_labels).origin_ids)
    ids = {query.origin_id} if query.origin_id in ids else ids
    commits = [commit for commit in matches if cache.contains(view, commit.sha)]
    commits = commits or [c for i in sorted(ids) for c in matching(connection, view, Query(i))]
    commits = commits or _copies_of(connection, view, oldest)
    told, change = _told(connection, view, commits, ids) if commits else ("absent", None)
    tree = cache.commit(tip).tree
    # A copy that was adapted to the fork holds other lines than the original.
    originals = [commit for commit in matches if not is_empty(cache, commit)]
    copies = [commit for commit in commits if commit not in matches]
    copies = [copy for copy in copies if _paths(cache, [copy]) & _paths(cache, originals)]
    if not originals:
        return told, change
    if told in ("present", "relanded"):
        if all(_is_gone(cache, tip, commit) for commit in (*originals, *copies)):
            return "rolled-back" if _once_held(cache, tip, [oldest, *copies]) else "absent", change
    elif all(holds(cache, tree, commit) for commit in originals):
        # A branch that never had what a commit removes has not received that commit.
        if told == "absent" and not _held_from_the_start(cache, view, originals):
            return "present", change
        if told == "rolled-back":
            return "relanded", change
    return told, change


def _missing_parts(
    connection: Connection, fork_branch: ForkBranch, matches: Sequence[Commit]
) -> tuple[str, ...]:
    """Of a change in several commits, those that reached the fork in no form."""
    cache, view = connection.cache, fork_branch.view
    labels = connection.mirror.changelog.origin_labels
    # A merge or a batch with the id only carries the change again.
    parts = [
        c for c in matches if not c.parents[1:] and not identify(c.message, labels).origin_ids[1:]
    ]
    arrived = [part for part in parts if not parts[1:] or cache.contains(view, part.sha)]
    tree = cache.commit(fork_branch.tip).tree

    def is_absent(part: Commit) -> bool:
        # Upstream may have committed one change twice, as on two branches.
        namesakes = _paths(cache, [each for each in arrived if each.title == part.title])
        return namesakes.isdisjoint(_paths(cache, [part])) and not holds(cache, tree, part)

    if not (absent := [part for part in parts if part not in arrived and is_absent(part)]):
        return ()
    own = cache.commits(view, "--not", *(part.sha for part in parts))
    lacking = uncopied(cache, parts, own, labels)
    return tuple(part.sha for part in reversed(absent) if part in lacking)


def _is_gone(cache: Repository, tip: str, commit: Commit) -> bool:
    if lacks(cache, cache.commit(tip).tree, commit):
        return True
    # Git takes a deleted file for renamed if any other has its content, so ask the history.
    paths = _paths(cache, [commit])
    if not commit.parents or not paths.isdisjoint(cache.changes(commit.parents[0], tip)):
        return False
    names = [f":(literal){path}" for path in sorted(paths)[:_VERSIONS_SEARCHED]]
    last = cache.text("rev-list", "-1", "--first-parent", tip, "--", *names)
    added = ("-r", "--root", "--diff-merges=first-parent", "--no-renames", "--diff-filter=A")
    return not last or not cache.output("diff-tree", *added, "--no-commit-id", last)


def _paths(cache: Repository, commits: Sequence[Commit]) -> set[str]:
    return set().union(*cache.paths_by_commit(commits).values())


def _once_held(cache: Repository, tip: str, commits: Sequence[Commit]) -> bool:
    """Whether the branch itself ever had the change, which `keep` or a merge may have left out."""
    paths = [f":(literal){path}" for path in sorted(_paths(cache, commits))[:_VERSIONS_SEARCHED]]
    since = [f"^{parent}" for parent in commits[0].parents[:1]]
    versions = cache.text("rev-list", "--first-parent", "--reverse", tip, *since, "--", *paths)
    shas = versions.split()
    return len(shas) > _VERSIONS_SEARCHED or any(
        not lacks(cache, cache.commit(sha).tree, commit) for sha in shas for commit in commits
    )


def _held_from_the_start(cache: Repository, view: str, commits: Sequence[Commit]) -> bool:
    bases = cache.merge_bases(view, commits[-1].sha)
    return any(
        all(holds(cache, cache.commit(base).tree, commit) for commit in commits) for base in bases
    )


def _skipped_paths(
    connection: Connection, fork_branch: ForkBranch, upstream_tip: str, commit: Commit
) -> tuple[str, ...]:
    view = fork_branch.view
    cache, kept = connection.cache, keep_filter(connection.mirror.keep)
    bases = [b for b in cache.merge_bases(view, upstream_tip) if cache.contains(b, commit.sha)]
    if not (bases and commit.parents):
        return ()
    before = commit.parents[0]
    unlike_upstream = cache.changes(bases[0], view).keys() & cache.changes(commit.sha, view).keys()
    # `keep` may have been a flag, so a file that is still as it was before counts too.
    moved_on = cache.changes(before, view)
    return tuple(
        displayable(path)
        for path in cache.changes(before, commit.sha)
        if path in unlike_upstream and (path not in moved_on or (kept and kept(path)))
    )


def _copies_of(connection: Connection, tip: str, original: Commit) -> list[Commit]:
    """Find a commit's cherry-picks, by the author, date and title that they keep."""
    candidates = connection.cache.commits(
        "-F", f"--grep={original.title[:200]}", tip, f"^{original.sha}"
    )
    return [commit for commit in candidates if commit.identity == original.identity]


def _told(
    connection: Connection, tip: str, commits: list[Commit], ids: Collection[str | None]
) -> tuple[Presence, Change | None]:
    """What the commit messages say."""
    shas, first = {commit.sha for commit in commits}, commits[-1]

    def change_as_of(commit: str) -> Change | None:
        changelog = changelog_of(connection, [commit], first.parents[:1])
        holders = [each for each in changelog.changes if not shas.isdisjoint(each.commits)]
        # A batch commit holds many changes, of which the id picks one.
        return max(holders, key=lambda each: any(i in ids for i in each.origin_ids), default=None)

    then, now = change_as_of(first.sha), change_as_of(tip)
    if then is None or now is None:
        return "present", None
    # What was asked for may itself be a rollback, which stands as long as its target stays out.
    if (then.status in _UNDONE) != (now.status in _UNDONE):
        return "rolled-back", then
    return ("relanded" if (then.status, now.status) == ("landed", "relanded") else "present"), then
