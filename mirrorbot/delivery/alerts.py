"""Decides what a destination hears of a branch's trouble, and whom that mentions. Pure.

Trouble is announced when it begins, when it spreads, after each `remind_after`, and when it ends.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo

from mirrorbot.delivery.branches import Branch
from mirrorbot.render.digest_views import Notice, Trouble
from mirrorbot.results import NameAtRisk, Outcome, SyncResult
from mirrorbot.settings.model import Digest
from mirrorbot.settings.owners import owners_of
from mirrorbot.settings.schedule import parse_zone
from mirrorbot.store.records import Cursor
from mirrorbot.wording import span

_MOST_URGENT_FIRST = (
    *("state-lost", "state-outdated", "dropped", "conflict", "resolved", "at-risk"),
    *("held", "failed", "unreadable", "stale", "left-waiting"),
)
_DAY = 24 * 3600


@dataclass
class Alerts:
    """What a digest says of one branch, and the cursor that remembers it."""

    cursor: Cursor
    new: list[Notice] = field(default_factory=list)
    ongoing: list[Notice] = field(default_factory=list)
    recovered: list[Notice] = field(default_factory=list)


def alerts_for(branch: Branch, cursor: Cursor, digest: Digest, now: float) -> Alerts:
    alerts, fork = Alerts(cursor), branch.state.result.fork
    if cursor.merged and cursor.fork != fork:
        alerts.new.append(Notice("replaced", branch.label))
    if trouble := branch.trouble(now):
        _add_trouble(alerts, branch, trouble, digest, now)
        if trouble != "stale" and branch.is_silent(now):
            # Or a job that died during other trouble would pass for that trouble going on.
            _add_trouble(alerts, branch, "stale", digest, now)
    else:
        _add_end_of_trouble(alerts, branch)
    _add_dropped_commits(alerts, branch)
    _add_names_at_risk(alerts, branch)
    alerts.cursor = replace(alerts.cursor, fork=fork)
    return alerts


def is_reminder_due(digest: Digest, alerted_at: float | None, now: float) -> bool:
    if digest.remind_after is None or alerted_at is None:
        return False
    wait = digest.remind_after.total_seconds()
    # A weekly digest that starts a little earlier than the last must not put it off for a week.
    return now - alerted_at >= wait - min(wait / 20, 3600)


def with_mentions(notice: Notice, digest: Digest) -> Notice:
    """Give an alert that no owner's ids cover to the destination's own `mention`."""
    return replace(notice, mentions=notice.mentions or digest.mention)


def urgency(notice: Notice) -> tuple[int, bool]:
    kinds = _MOST_URGENT_FIRST
    return kinds.index(notice.kind) if notice.kind in kinds else len(kinds), notice.reminder


def risk_key(risk: NameAtRisk) -> str:
    return f"{risk.name} {risk.path}"


def date_of(moment: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(moment, zone).date().isoformat()


def _add_trouble(
    alerts: Alerts, branch: Branch, trouble: Trouble, digest: Digest, now: float
) -> None:
    """Troubles add up until a recovery, so one that flaps between two kinds alerts only twice."""
    cursor, result = alerts.cursor, branch.state.result
    details = _details(result)
    if cursor.alerted_at is None or cursor.alerted_at > now:
        # Announced by a release that kept no time, or by a clock that was ahead.
        cursor = replace(cursor, alerted_at=now, details=cursor.details or details)
    is_known = trouble in cursor.alerts
    has_spread = not set(details) <= set(cursor.details)
    notice = _describe(branch, trouble, now, parse_zone(digest.timezone), is_known=is_known)
    if is_known and not has_spread and not is_reminder_due(digest, cursor.alerted_at, now):
        alerts.cursor = cursor
        alerts.ongoing.append(notice)
        return
    alerts.cursor = replace(
        cursor,
        alerts=tuple(dict.fromkeys((*cursor.alerts, trouble))),
        alerted_at=now,
        details=tuple(dict.fromkeys((*cursor.details, *details))),
    )
    paths = [path for each in result.conflicts for path in (each.path, *each.earlier_paths)]
    paths += result.first_bad.paths if result.first_bad else ()
    reminder = is_known and not has_spread
    # That nothing runs is no matter for the owners of the last run's files.
    mentions = () if trouble == "stale" else _owner_ids(branch, paths)
    alerts.new.append(replace(notice, reminder=reminder, mentions=mentions))


def _add_end_of_trouble(alerts: Alerts, branch: Branch) -> None:
    cursor, result = alerts.cursor, branch.state.result
    well = replace(cursor, alerts=(), alerted_at=None, details=())
    if branch.stopped:
        if (cursor.alerts or branch.state.position) and cursor.alerts != ("stopped",):
            alerts.cursor = replace(well, alerts=("stopped",))
            # The alert's own heading says these words.
            reason = result.reason.replace("No longer synced: ", "Reason: ", 1)
            alerts.new.append(Notice("stopped", branch.label, reason))
    elif cursor.alerts and not (
        branch.retired or branch.put_off or result.outcome is Outcome.SKIPPED
    ):
        alerts.cursor = well
        alerts.recovered.append(Notice("recovered", branch.label, result.reason))


def _add_dropped_commits(alerts: Alerts, branch: Branch) -> None:
    position, told = branch.state.position, alerts.cursor.dropped
    alerts.cursor = replace(alerts.cursor, dropped=position.dropped if position else 0)
    if position and position.dropped > told:
        refs = (drop.backup_ref for drop in reversed(position.drops) if drop.earlier >= told)
        commits, backups = position.dropped - told, tuple(filter(None, refs))
        alerts.new.append(Notice("dropped", branch.label, commits=commits, backup_refs=backups))


def _add_names_at_risk(alerts: Alerts, branch: Branch) -> None:
    """Tell each once, whether its sync still stands as a proposal or has landed."""
    position, result, told = branch.state.position, branch.state.result, alerts.cursor.at_risk
    landed = [risk for each in (position.landings if position else ()) for risk in each.at_risk]
    risks = {risk_key(risk): risk for risk in (*landed, *result.at_risk)}
    # A run that ended early does not know whether they still stand.
    remembered = (*(() if result.merged_after else told), *risks)
    alerts.cursor = replace(alerts.cursor, at_risk=tuple(dict.fromkeys(remembered)))
    if new := tuple(risk for key, risk in risks.items() if key not in told):
        notice = Notice(
            "at-risk",
            branch.label,
            pull_request_url=result.pull_request_url if result.at_risk else None,
            at_risk=new,
            web_url=position.upstream_web_url if position else None,
            mentions=_owner_ids(branch, [risk.path for risk in new]),
        )
        alerts.new.append(notice)


def _details(result: SyncResult) -> tuple[str, ...]:
    """What the trouble lies in. Another of these may be another owner's."""
    bad = [result.first_bad.commit] if result.first_bad else []
    return (*(conflict.path for conflict in result.conflicts), *bad)


def _owner_ids(branch: Branch, paths: Iterable[str]) -> tuple[str, ...]:
    owners = owners_of(branch.mirror, paths) if branch.mirror.owners else ()
    return tuple(dict.fromkeys(each for owner in owners for each in owner.mention))


def _describe(
    branch: Branch, trouble: Trouble, now: float, zone: tzinfo, *, is_known: bool
) -> Notice:
    state, result = branch.state, branch.state.result
    is_silent = trouble == "stale" and branch.is_silent(now)
    began = state.checked_at if is_silent else state.trouble_since or state.stuck_since or now
    is_lasting = is_known or now - began >= _DAY or trouble in ("stale", "left-waiting")
    notice = Notice(
        trouble,
        branch.label,
        since=date_of(began, zone) if is_lasting else None,
        age=span(now - began) if is_lasting else None,
    )
    if is_silent:
        return notice
    return replace(
        notice,
        reason=result.reason,
        pull_request_url=result.pull_request_url,
        behind=result.behind or 0,
        lag=span(now - result.behind_since) if result.behind and result.behind_since else None,
        files=tuple(each.path for each in result.conflicts if not each.is_resolved),
        resolved_files=tuple(each.path for each in result.conflicts if each.is_resolved),
        first_bad=result.first_bad,
        web_url=result.upstream_web_url,
    )
