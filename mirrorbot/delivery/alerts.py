"""Says once that a branch is in trouble, and once more when it is well again. Pure."""

from dataclasses import dataclass
from datetime import datetime, tzinfo

from mirrorbot.delivery.branches import Branch
from mirrorbot.render.digest_views import Notice, Trouble
from mirrorbot.results import Outcome

_MOST_URGENT_FIRST = (
    "dropped",
    "conflict",
    "held",
    "failed",
    "unreadable",
    "stale",
    "left-waiting",
)


@dataclass(frozen=True)
class Verdict:
    announced: tuple[str, ...]
    """What the cursor remembers from now on."""
    alert: Notice | None = None
    ongoing: Notice | None = None
    recovered: Notice | None = None


def judge(branch: Branch, announced: tuple[str, ...], now: float, zone: tzinfo) -> Verdict:
    """Troubles add up until a recovery, so one that flaps between two kinds alerts only twice."""
    if trouble := branch.trouble(now):
        notice = _notice(branch, trouble, zone)
        if trouble in announced:
            return Verdict(announced, ongoing=notice)
        return Verdict((*announced, trouble), alert=notice)
    result = branch.state.result
    if branch.stopped and (announced or branch.state.position) and announced != ("stopped",):
        reason = f"Reason: {why}" if (why := branch.state.why_retired) else result.reason
        return Verdict(("stopped",), alert=Notice("stopped", branch.label, reason))
    if branch.retired or branch.put_off or result.outcome is Outcome.SKIPPED or not announced:
        return Verdict(announced)
    return Verdict((), recovered=Notice("recovered", branch.label, result.reason))


def dropped_since(branch: Branch, announced: int) -> Notice | None:
    position = branch.state.position
    if position is None or position.dropped <= announced:
        return None
    refs = (drop.backup_ref for drop in reversed(position.drops) if drop.earlier >= announced)
    commits, backups = position.dropped - announced, tuple(filter(None, refs))
    return Notice("dropped", branch.label, commits=commits, backup_refs=backups)


def urgency(notice: Notice) -> int:
    kinds = _MOST_URGENT_FIRST
    return kinds.index(notice.kind) if notice.kind in kinds else len(kinds)


def date_of(moment: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(moment, zone).date().isoformat()


def _notice(branch: Branch, trouble: Trouble, zone: tzinfo) -> Notice:
    state, result = branch.state, branch.state.result
    if trouble == "stale" and not branch.put_off:
        return Notice(trouble, branch.label, since=date_of(state.checked_at, zone))
    since = None
    if trouble in ("stale", "left-waiting") and state.stuck_since is not None:
        since = date_of(state.stuck_since, zone)
    return Notice(trouble, branch.label, result.reason, result.pull_request_url, since)
