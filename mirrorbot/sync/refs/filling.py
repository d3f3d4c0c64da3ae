"""Creates a branch that the fork lacks: all of an empty fork, or a new match of `branches`."""

from bisect import bisect_right
from dataclasses import replace

from mirrorbot.git.repository import Repository
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.merging.merger import Merger
from mirrorbot.results import Cause, Outcome, SyncResult
from mirrorbot.sync.apply import Writer
from mirrorbot.sync.build.candidates import Materials
from mirrorbot.sync.build.committer import committer_for
from mirrorbot.sync.build.large_files import large_files
from mirrorbot.sync.observe.fork_branch import ForkBranch, Landing
from mirrorbot.sync.observe.ownership import keep_filter
from mirrorbot.sync.observe.target import fetch_upstream_tip, resolve_target
from mirrorbot.sync.plan.actions import Action, Push
from mirrorbot.sync.plan.large_files import copying
from mirrorbot.sync.refs.leftovers import clear_leftovers
from mirrorbot.sync.stored.markers import Marker, Markers
from mirrorbot.wording import counted

# GitHub refuses pushes over 2 GB, and sizes on disk only approximate a push's.
STAGE_BYTES = 1 << 30


def fill_branch(writer: Writer, blank: SyncResult) -> SyncResult:
    connection, branch, upstream_branch = writer.connection, blank.branch, blank.upstream_branch
    assert branch
    assert upstream_branch
    cache, fork = connection.cache, connection.fork
    markers = Markers(branch, fork.listing.refs)
    if markers[Marker.SYNCED] and fork.branches and not connection.context.consent.redo:
        reason = f"Someone deleted {branch} from the fork; sync with --redo to create it again."
        return replace(blank, outcome=Outcome.SKIPPED, reason=reason, cause=Cause.BRANCH_DELETED)
    if branch == "HEAD" or branch.startswith("refs/"):
        reason = f"{branch} was not created, since git would take that name for another ref's."
        return replace(blank, outcome=Outcome.SKIPPED, reason=reason, cause=Cause.REFUSED)

    upstream_tip = fetch_upstream_tip(connection, upstream_branch)
    target = resolve_target(connection, upstream_tip)
    staging = f"refs/mirrorbot/filling/{branch}"
    # The fork's version of a kept path is its default branch's, or none at all.
    home_tip = fork.fetch_branch(fork.default_branch()) if fork.branches else None
    known = [*filter(None, [home_tip]), *fork.fetch([staging]).values()]
    materials = Materials(
        cache,
        ForkBranch(branch, target, target, markers),
        target,
        upstream_branch,
        Merger(cache, keep_filter(connection.mirror.keep)),
        committer_for(connection),
    )
    tip = materials.with_kept_paths(target, home_tip or cache.empty_tree())

    pointers = large_files(cache, [tip], [home_tip] if home_tip else [])
    actions: list[Action] = [*copying(pointers, new_branch_at=tip)]
    actions += clear_leftovers(connection, branch)
    staged = fork.listing.refs.get(staging)
    for stage in _stages(cache, target, known):
        actions.append(
            Push(f"upload up to {stage[:10]}", (RefUpdate(staging, stage, staged or ""),))
        )
        staged = stage
    values = markers.named(dict.fromkeys(Marker) | Landing(target, tip, None, None).as_markers())
    if cache.contains(upstream_tip, target):
        values[markers.followed_name(upstream_branch)] = target
    updates = (RefUpdate(f"refs/heads/{branch}", tip), *markers.updates(values))
    updates += (RefUpdate(staging, None, staged),) if staged else ()
    writer.apply((*actions, Push(f"create {branch} at {tip[:10]}", updates)))

    warnings = list(writer.warnings)
    if not (home_tip or blank.dry_run or fork.endpoint.forge or fork.listing.default_branch):
        warnings.append(
            f"The fork's HEAD names a branch that it lacks, so clones will look empty; run "
            f"`git symbolic-ref HEAD refs/heads/{branch}` in it."
        )
    new_commits = cache.count(target, *([f"^{home_tip}"] if home_tip else []))
    return replace(
        blank,
        outcome=Outcome.SYNCED,
        reason=f"Created {branch} from upstream with {counted(new_commits, 'new commit')}.",
        after=None if blank.dry_run else tip,
        upstream_commit=target,
        new_commits=new_commits,
        # A whole history is not news, so digests start from here.
        merged_before=(target,),
        merged_after=(target,),
        behind=0,
        counted_from=(home_tip,) if home_tip else (),
        actions=tuple(writer.done),
        warnings=tuple(warnings),
    )


def _stages(cache: Repository, target: str, known: list[str]) -> list[str]:
    """Commits to push first, each about STAGE_BYTES beyond the last."""
    stages: list[str] = []

    def size(commit: str) -> int:
        selection = (commit, "--not", *known, *stages[-1:])
        return int(cache.text("rev-list", "--objects", "--disk-usage", *selection, "--"))

    while size(target) > STAGE_BYTES:
        line = cache.shas("--first-parent", "--reverse", target, "--not", *known, *stages[-1:])
        stage = line[max(0, bisect_right(line, STAGE_BYTES, key=size) - 1)]
        if stage == target:
            break
        stages.append(stage)
    return stages
