"""Works out what a person has to do about a backport that conflicts."""

from mirrorbot.errors import UsageError
from mirrorbot.merging.merger import Merger
from mirrorbot.sync.backports.building import KEY_PREFIX, explained
from mirrorbot.sync.backports.needs import PrerequisiteSearch
from mirrorbot.sync.build.candidates import Candidate
from mirrorbot.sync.build.committer import committer_for
from mirrorbot.sync.build.resolver import resolver_for
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.describe.description import Findings
from mirrorbot.sync.observe.fork_branch import observe_branch
from mirrorbot.sync.side_proposal import Picks
from mirrorbot.sync.stack.picking import Stack
from mirrorbot.sync.stored.markers import Marker, Markers, proposal_branch


def backport_picks(connection: Connection, branch: str, commit: str | None) -> Picks | None:
    """The conflict of that commit's backport, or with no commit, of the only one that has any.

    The proposal holds the copies, so upstream is not needed.
    """
    start = f"refs/heads/{proposal_branch(KEY_PREFIX)}"
    ids = [
        name.removeprefix(start).partition("/")[0]
        for name in connection.fork.listing.refs
        if name.startswith(start) and name.removeprefix(start).partition("/")[2] == branch
    ]
    chosen = [each for each in ids if each.startswith((commit or "").lower()[:10])]
    if commit and not chosen:
        standing = f"; it has {', '.join(ids)}" if ids else ""
        raise UsageError(f"No backport of {commit} to {branch} stands in the fork{standing}.")
    found = {each: picks for each in chosen if (picks := _picks(connection, branch, each))}
    if len(found) > 1:
        raise UsageError(f"Choose a backport with --backport: {', '.join(found)}.")
    return next(iter(found.values()), None)


def _picks(connection: Connection, branch: str, short_id: str) -> Picks | None:
    cache, key = connection.cache, f"{KEY_PREFIX}{short_id}/{branch}"
    names = [f"refs/heads/{proposal_branch(key)}", Markers(key, {}).name(Marker.PROPOSED)]
    refs = connection.fork.fetch(names)
    head, base = refs[names[0]], refs.get(names[1])
    fork_branch = observe_branch(connection, branch, [base] if base else [])
    labels = connection.mirror.changelog.origin_labels
    search = PrerequisiteSearch(cache, fork_branch, None, labels, limit=0)
    copies = cache.commits("--reverse", "--no-merges", head, f"^{fork_branch.view}")
    if not (base and (copies := [copy for copy in copies if not search.fork_has(copy)])):
        return None
    merger = Merger(cache, resolver=resolver_for(connection, fork_branch, head))
    stack = Stack(merger, committer_for(connection), fork_branch.tip, owner="upstream")
    for copy in copies:
        stack.pick(copy)
    if not stack.stopped_at:
        return None
    stopped = Candidate(head, conflicts=stack.conflicts, stops=stack.stops)
    findings = Findings(explained(search, copies, base, stopped))
    left = tuple(stack.left)
    return Picks(proposal_branch(key), head, head, stack.stopped_at, left, findings, "upstream")
