"""Works out what has to be sent to the fork along with a proposal."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mirrorbot.errors import NeedsPerson
from mirrorbot.git.lfs import Pointer
from mirrorbot.sync.build.builder import Build
from mirrorbot.sync.build.large_files import large_files
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.observation import Observation
from mirrorbot.sync.observe.ownership import keep_filter
from mirrorbot.sync.stored.aliases import write_aliases
from mirrorbot.sync.stored.markers import Marker


@dataclass(frozen=True)
class Upload:
    large_files: tuple[Pointer, ...] = ()
    obstacle: str = ""
    """Why they cannot be copied, as a sentence."""
    is_in_network: bool = False
    """The forge has the proposal's commit already, and can move the branch to it."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """What markers point at in place of upstream's commits."""


def upload_for(connection: Connection, seen: Observation, build: Build) -> Upload:
    cache, fork_branch, target = connection.cache, seen.fork_branch, build.range.target
    aliases = _aliases(connection, seen, build)
    head, forge = fork_branch.proposal_tip, connection.fork.endpoint.forge
    # A person may have pushed upstream's commits, and that leaves their large files behind.
    if not build.candidate or (build.candidate.commit, target) == (
        head,
        fork_branch.markers[Marker.PROPOSED],
    ):
        return Upload(aliases=aliases)
    pushed = [build.candidate.commit]
    if seen.persons_proposal:
        pushed = [target] if cache.contains(build.candidate.commit, target) else []
    try:
        pointers = large_files(cache, pushed, [fork_branch.tip])
    except NeedsPerson as obstacle:
        return Upload(obstacle=str(obstacle), aliases=aliases)
    return Upload(
        pointers,
        is_in_network=build.candidate.commit == target
        and bool(forge and forge.describe().parent)
        and (not head or cache.contains(target, head)),
        aliases=aliases,
    )


def _aliases(connection: Connection, seen: Observation, build: Build) -> dict[str, str]:
    cache, kept, commits = connection.cache, keep_filter(seen.mirror.keep), build.range
    if not (kept and build.method.tracks_upstream and connection.fork.endpoint.forge):
        return {}
    landing, rewrite = seen.fork_branch.landing, seen.rewrite
    marked = [
        commits.target,
        commits.followed,
        *commits.bases[:1],
        rewrite.lost if rewrite else None,
    ]
    marked += [landing.upstream, landing.upstream_before] if landing else []
    named = [
        commit
        for commit in set(filter(None, marked))
        if cache.resolve(commit) and any(map(kept, cache.files_under(commit, ".github/workflows")))
    ]
    return write_aliases(cache, named) if named else {}
