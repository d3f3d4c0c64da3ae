"""Takes the snapshot of one branch. It writes to the cache alone."""

from dataclasses import replace

from mirrorbot.errors import MirrorbotError
from mirrorbot.forges.protocol import Readiness
from mirrorbot.git.failures import RemoteMoved
from mirrorbot.git.repository import Repository
from mirrorbot.settings.model import Method
from mirrorbot.sync.connection import Connection, Side
from mirrorbot.sync.observe.fork_branch import ForkBranch, observe_branch, upstream_in
from mirrorbot.sync.observe.ownership import ForkWork, fork_work, made_by_bot
from mirrorbot.sync.observe.pull_request import pull_request_text
from mirrorbot.sync.observe.rewrites import Rewrite, find_rewrite
from mirrorbot.sync.observe.snapshot import Snapshot
from mirrorbot.sync.observe.target import (
    LAST_CLEAN,
    fetch_upstream_tip,
    resolve_target,
)
from mirrorbot.sync.observe.trial import run_trial
from mirrorbot.sync.stored.markers import Marker

_WORKFLOW_FOLDERS = (".github/workflows", ".gitea/workflows", ".forgejo/workflows")


def observe(connection: Connection, branch: str, upstream_branch: str) -> Snapshot:
    upstream_tip = fetch_upstream_tip(connection, upstream_branch)
    target = resolve_target(connection, upstream_tip)
    fork_branch = observe_branch(connection, branch, list(dict.fromkeys([target, upstream_tip])))
    rewrite = find_rewrite(connection, fork_branch, upstream_branch, upstream_tip)
    if rewrite:
        _require_current(connection.upstream, upstream_branch, upstream_tip)
    snapshot = observe_towards(
        connection, fork_branch, upstream_branch, upstream_tip, target, rewrite
    )
    if snapshot.uses_pull_requests and snapshot.trial and snapshot.new_commits and snapshot.bases:
        return replace(snapshot, pull_request_text=pull_request_text(connection, snapshot))
    return snapshot


def observe_towards(
    connection: Connection,
    fork_branch: ForkBranch,
    upstream_branch: str,
    upstream_tip: str,
    target: str,
    rewrite: Rewrite | None,
) -> Snapshot:
    cache, mirror = connection.cache, connection.mirror
    follows = rewrite and rewrite.only_a_copy and mirror.follow_rewrites
    if not rewrite and not cache.merge_bases(fork_branch.view, target):
        raise MirrorbotError(
            f"{connection.fork.endpoint.name} and {connection.upstream.endpoint.name} have "
            "unrelated histories, with no commit in common; check the upstream and both branches, "
            "or join them once with `git merge --allow-unrelated-histories`."
        )
    snapshot = Snapshot(
        mirror,
        connection.context.consent,
        connection.context.clock(),
        fork_branch,
        upstream_branch,
        target,
        Method.HARDRESET if follows else mirror.method,
        uses_pull_requests=bool(mirror.pull_request and connection.fork.endpoint.forge),
        rewrite=rewrite,
    )
    snapshot = _aimed_at(connection, _with_proposal_owner(cache, snapshot), upstream_tip)
    if mirror.to == LAST_CLEAN and snapshot.trial and snapshot.trial.last_clean:
        nearer = _retargeted(cache, snapshot, snapshot.trial.last_clean)
        return _aimed_at(connection, nearer, upstream_tip)
    return snapshot


def observe_readiness(connection: Connection, snapshot: Snapshot) -> Readiness | None:
    """None when no pull request carries the candidate, so that there is nothing to wait for."""
    forge, pull_request = connection.fork.endpoint.forge, snapshot.fork_branch.open_pull_request
    assert snapshot.trial
    commit, landed = snapshot.trial.candidate.commit, snapshot.trial.candidate.landed
    if not (forge and pull_request and snapshot.fork_branch.proposal_tip == commit):
        return None
    has_workflows = any(
        connection.cache.files_under(landed or commit, folder) for folder in _WORKFLOW_FOLDERS
    )
    return forge.readiness(
        pull_request, commit, snapshot.fork_branch.name, has_workflows=has_workflows
    )


def _require_current(upstream: Side, branch: str, tip: str) -> None:
    """Another run may have synced further than our look at upstream, which is no rewrite."""
    upstream.known_listing = None
    if upstream.branches.get(branch) != tip:
        raise RemoteMoved(f"Upstream's {branch} kept moving; the next run will pick that up.")


def _fork_work(cache: Repository, snapshot: Snapshot, upstream_tip: str) -> ForkWork:
    fork_branch = snapshot.fork_branch
    tips = {upstream_tip, *fork_branch.markers.followed.values()} - {snapshot.target}
    if snapshot.method is Method.REPLAY:
        # A patch that upstream merged only after the target is still the fork's to carry.
        tips = {sha for tip in tips for sha in _taken_from_line(cache, tip, fork_branch.view)}
    upstreams = [snapshot.target, *sorted(tips)]
    upstreams += snapshot.rewrite.former_tips if snapshot.rewrite else ()
    upstreams += [fork_branch.landing.upstream] if fork_branch.landing else []
    return fork_work(cache, fork_branch.tip, fork_branch.view, upstreams, snapshot.mirror.keep)


def _taken_from_line(cache: Repository, tip: str, view: str) -> tuple[str, ...]:
    """The newest commit on `tip`'s first-parent line that the fork has, if there is one."""
    lacking = cache.shas("--first-parent", tip, f"^{view}")
    return cache.commit(lacking[-1]).parents[:1] if lacking else (tip,)


def _with_proposal_owner(cache: Repository, snapshot: Snapshot) -> Snapshot:
    fork_branch = snapshot.fork_branch
    head, pushed = fork_branch.proposal_tip, fork_branch.markers[Marker.PUSHED]
    proposed = fork_branch.markers[Marker.PROPOSED]
    if not head:
        return snapshot
    if cache.contains(fork_branch.tip, head):
        return replace(snapshot, proposal_is_obsolete=True)
    sources = [snapshot.target, *filter(None, [proposed])]
    # A run may have died between moving the branch and its marker, but it never moves it back.
    if head == pushed or (
        made_by_bot(
            cache, head, [fork_branch.tip, *sources, *fork_branch.markers.followed.values()]
        )
        and not (pushed and cache.contains(pushed, head))
    ):
        covered = not proposed or any(
            cache.contains(commit, proposed) for commit in (snapshot.target, fork_branch.view)
        )
        return replace(snapshot, proposal_is_obsolete=covered or bool(snapshot.rewrite))
    if head == fork_branch.landed_head:
        return replace(snapshot, proposal_only_copy=True)
    snapshot = replace(snapshot, persons_proposal=True)
    held = upstream_in(cache, head, sources)
    if held and not cache.contains(fork_branch.view, held):
        return _retargeted(cache, snapshot, held)
    return replace(snapshot, target=held or fork_branch.tip, later_commits=_new(cache, snapshot))


def _retargeted(cache: Repository, snapshot: Snapshot, target: str) -> Snapshot:
    later = cache.count(snapshot.target, "--not", target, snapshot.fork_branch.view)
    return replace(snapshot, target=target, later_commits=later)


def _new(cache: Repository, snapshot: Snapshot) -> int:
    return cache.count(snapshot.target, f"^{snapshot.fork_branch.view}")


def _aimed_at(connection: Connection, snapshot: Snapshot, upstream_tip: str) -> Snapshot:
    """Fills in everything that depends on the target."""
    cache, fork_branch, target = connection.cache, snapshot.fork_branch, snapshot.target
    undone = fork_branch.markers[Marker.UNDONE]
    followed = fork_branch.markers.followed.get(snapshot.upstream_branch)
    on_branch = cache.contains(upstream_tip, target)
    target_is_earlier = on_branch and target != upstream_tip
    advances = on_branch and not (followed and cache.contains(followed, target))
    bases = cache.merge_bases(fork_branch.view, target)
    work = _fork_work(cache, snapshot, upstream_tip)
    snapshot = replace(
        snapshot,
        bases=bases,
        merged=cache.merge_bases(fork_branch.view, upstream_tip) if target_is_earlier else bases,
        new_commits=_new(cache, snapshot),
        own_commits=work.count,
        followed=upstream_tip if snapshot.rewrite else target if advances else None,
        repeats_undone=bool(undone and cache.contains(target, undone)),
        trial=None,
    )
    if snapshot.method is Method.HARDRESET:
        # pull[bot] resets only when upstream has something new, and its users rely on that.
        eager = snapshot.mirror.origin != "pull.yml" or snapshot.rewrite
        worth_trying = snapshot.new_commits or (eager and not snapshot.persons_proposal)
    else:
        worth_trying = snapshot.new_commits and bool(snapshot.bases)
    return (
        replace(snapshot, trial=run_trial(connection, snapshot, work)) if worth_trying else snapshot
    )
