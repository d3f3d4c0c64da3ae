"""Puts a branch back where it was before its last sync."""

from dataclasses import replace

from mirrorbot.git.repository import BOT_EMAIL, Commit, Repository
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.results import CommitTitle, Outcome, SyncResult
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.actions import Plan, Push, counted, listed
from mirrorbot.sync.apply import Performance, Rehearsal
from mirrorbot.sync.connection import connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.markers import Marker, backup
from mirrorbot.sync.outcomes import blank_result, worded_for_dry_run
from mirrorbot.sync.ownership import made_by_bot
from mirrorbot.sync.provenance import carries_upstream
from mirrorbot.sync.standing import Landing, Standing, observe_standing


def undo_last_sync(
    mirror: Mirror, context: SyncContext, branch: str | None, *, dry_run: bool = False
) -> SyncResult:
    with connect(mirror, context, upstream_optional=True) as connection:
        cache = connection.cache
        standing = observe_standing(connection, branch or connection.fork.default_branch(), [])
        landing = standing.landing
        at_risk = _other_work(cache, standing, landing) if landing and landing.before else []
        plan = plan_undo(
            standing, at_risk, context.clock(), _landed_a_persons_proposal(cache, standing)
        )
        hands = (Rehearsal if dry_run else Performance)(connection)
        hands.apply(plan.actions)
        result = replace(
            blank_result(mirror, dry_run=dry_run),
            outcome=plan.outcome,
            reason=plan.reason,
            branch=standing.branch,
            before=standing.tip,
            after=standing.tip,
            actions=tuple(hands.done),
        )
        if plan.actions and landing and landing.before and not dry_run:
            dropped = cache.commits(standing.tip, f"^{landing.before}")
            result = replace(
                result,
                after=landing.before,
                merged_after=(landing.upstream_before or landing.before,),
                backup_ref=plan.backup_ref,
                dropped=tuple(CommitTitle(commit.sha, commit.title) for commit in dropped),
            )
        return worded_for_dry_run(result)


def plan_undo(
    standing: Standing, at_risk: list[Commit], now: float, persons_proposal: bool
) -> Plan:
    branch, landing, markers = standing.branch, standing.landing, standing.markers
    if markers[Marker.AFTER] and not landing:
        return Plan(
            Outcome.HELD, f"{branch} was rewritten after its last sync; restore it by hand."
        )
    if not landing or not landing.before:
        return Plan(Outcome.SKIPPED, f"{branch} has no recorded sync to undo.")
    if at_risk:
        names = tuple(f"{commit.sha[:10]} {commit.title[:60]}" for commit in at_risk)
        return Plan(
            Outcome.HELD,
            f"Undoing would lose {counted(len(names), 'later commit')} on {branch} "
            f"({listed(names, 3)}); use `git revert` instead.",
        )
    saved = backup(branch, standing.tip, now)
    earlier = Landing(landing.upstream_before or landing.before, landing.before, None, None)
    values = earlier.as_markers() | {Marker.UNDONE: landing.upstream}
    if persons_proposal:
        values[Marker.PUSHED] = None  # Their work is unlanded again, and theirs to keep.
    move = RefUpdate(f"refs/heads/{branch}", landing.before, lease=standing.tip)
    says = f"save {saved.name}, then set {branch} to {landing.before[:10]}"
    return Plan(
        Outcome.SYNCED,
        f"Put {branch} back to {landing.before[:10]}; the backup is {saved.name}, and syncs "
        "hold until one is run with --redo.",
        (Push(says, (saved, move, *markers.updates(markers.named(values)))),),
        backup_ref=saved.name,
    )


def _landed_a_persons_proposal(cache: Repository, standing: Standing) -> bool:
    landing, head = standing.landing, standing.proposal_tip
    if not (landing and landing.before and head) or standing.markers[Marker.PROPOSED]:
        return False
    is_news = landing.upstream != landing.upstream_before
    return is_news and not made_by_bot(cache, head, [landing.before, landing.upstream])


def _other_work(cache: Repository, standing: Standing, landing: Landing) -> list[Commit]:
    """Commits that undoing would take off the branch although the sync did not make them."""
    later = cache.commits(standing.tip, f"^{landing.after}")
    within = cache.commits(
        "--no-merges", landing.after, f"^{landing.before}", f"^{landing.upstream}"
    )
    # A person's squash of the proposal is the sync itself; their commits on top of one are not.
    squash = landing.after if len(within) == 1 and standing.landed_head != landing.after else None
    return later + [
        commit
        for commit in within
        if commit.sha != squash
        and commit.committer_email != BOT_EMAIL
        and not carries_upstream(commit)
    ]
