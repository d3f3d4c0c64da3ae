"""Makes, joins and ends the results of a run. No kind of error means up to date."""

import logging
import shlex
import traceback
from dataclasses import replace

from mirrorbot.errors import MirrorbotError, NeedsPerson, RateLimited, TryLater
from mirrorbot.redaction import redact
from mirrorbot.results import Cause, Outcome, SyncResult
from mirrorbot.settings.model import Mirror
from mirrorbot.settings.problems import ConfigError
from mirrorbot.settings.repositories import without_credentials
from mirrorbot.sync.hints import resolve_command, unpushed_options
from mirrorbot.sync.plan.actions import Plan
from mirrorbot.wording import counted

_log = logging.getLogger(__name__)


def blank_result(mirror: Mirror, *, dry_run: bool) -> SyncResult:
    return SyncResult(
        mirror.name,
        mirror.fork and without_credentials(mirror.fork),
        Outcome.FAILED,
        "",
        branch=mirror.branch,
        upstream=mirror.upstream and without_credentials(mirror.upstream),
        upstream_branch=mirror.upstream_branch,
        dry_run=dry_run,
    )


def worded_for_dry_run(mirror: Mirror, result: SyncResult) -> SyncResult:
    if result.dry_run and result.cause is Cause.COMMAND_PENDING:
        warning = "A dry run does not run `verify` or a resolver's command; a real one would."
        result = replace(result, warnings=(*result.warnings, warning))
    if not (result.dry_run and result.actions):
        return result
    reason = result.reason
    if result.conflicts and result.fork and result.branch:
        command = shlex.join(resolve_command(result.fork, result.branch, mirror.method))
        reason = reason.replace(
            command, f"{command} {shlex.join(unpushed_options(mirror, result))}"
        )
    return replace(result, reason=f"Dry run; a real one would report: {reason}")


def combined(earlier: SyncResult, later: SyncResult) -> SyncResult:
    """Join two syncs of a branch in one run: what either landed, and what stands after both."""
    result = replace(
        later,
        actions=earlier.actions + later.actions,
        warnings=(*dict.fromkeys(earlier.warnings + later.warnings),),
    )
    if not earlier.landed:
        return earlier if earlier.outcome is Outcome.SYNCED and not later.actions else result
    if later.outcome is Outcome.UP_TO_DATE:
        result = replace(earlier, actions=result.actions, warnings=result.warnings)
        return replace(
            result,
            outcome=Outcome.SYNCED,
            reason=earlier.news or earlier.reason,
            cause=None,
            waiting_for=(),
            retry_at=None,
            behind=0,
            behind_since=None,
        )
    news = _all_news(earlier, later)
    # A landing's reason begins with its news, and may go on in the same sentence.
    rest = later.reason.removeprefix(later.news.removesuffix("."))
    last_landing = later if later.landed else earlier
    lands_all = later.outcome is Outcome.SYNCED
    return replace(
        result,
        reason=f"{news.removesuffix('.')}{rest}" if rest != later.reason else f"{news} {rest}",
        news=news,
        before=earlier.before,
        after=later.after or earlier.after,
        upstream_commit=later.upstream_commit or earlier.upstream_commit,
        new_commits=later.new_commits + earlier.landed_commits * lands_all,
        landed_commits=earlier.landed_commits + later.landed_commits,
        behind=earlier.behind if later.behind is None else later.behind,
        merged_before=earlier.merged_before,
        merged_after=later.merged_after or earlier.merged_after,
        landed_pull_request=last_landing.landed_pull_request,
        landed_pull_request_url=last_landing.landed_pull_request_url,
        backup_ref=earlier.backup_ref or later.backup_ref,
        dropped=earlier.dropped + later.dropped,
        taken=(*dict.fromkeys(earlier.taken + later.taken),),
        kept_paths=tuple(sorted({*earlier.kept_paths, *later.kept_paths})),
        at_risk=(*dict.fromkeys(earlier.at_risk + later.at_risk),),
        conflicts=later.conflicts or (earlier.conflicts if lands_all else ()),
    )


def _all_news(earlier: SyncResult, later: SyncResult) -> str:
    """Tell two landings, as one if the later adds nothing but its count and another backup."""
    first, second = earlier.news or earlier.reason, later.news
    counts = earlier.landed_commits, later.landed_commits
    verb, found, details = first.partition(counted(counts[0], "upstream commit"))
    next_verb, _, more = second.partition(counted(counts[1], "upstream commit"))
    if earlier.backup_ref and later.backup_ref:
        more = more.replace(later.backup_ref, earlier.backup_ref)
    if found and verb == next_verb and details.startswith(more.removesuffix(".")):
        return f"{verb}{counted(sum(counts), 'upstream commit')}{details}"
    return f"{first} {second}".strip()


def ended_by(error: Exception, so_far: SyncResult) -> SyncResult:
    plan = plan_for_error(error)
    reason = f"{so_far.reason} {plan.reason}".strip()
    if plan.outcome is Outcome.WAITING and so_far.outcome.needs_a_person:
        return replace(so_far, reason=reason)  # Waiting would say that nobody has to act.
    return replace(
        so_far, outcome=plan.outcome, reason=reason, retry_at=plan.retry_at, cause=plan.cause
    )


def plan_for_error(error: Exception) -> Plan:
    match error:
        case RateLimited():
            return Plan(
                Outcome.WAITING, str(error), retry_at=error.retry_at, cause=Cause.RATE_LIMITED
            )
        case TryLater():
            return Plan(Outcome.WAITING, str(error), cause=Cause.TRY_LATER)
        case NeedsPerson():
            return Plan(Outcome.HELD, str(error), cause=Cause.REFUSED)
    return Plan(Outcome.FAILED, _failure(error), cause=Cause.ERROR)


def _failure(error: Exception) -> str:
    match error:
        case ConfigError():
            first, *rest = str(error).splitlines()
            return f"{first} {' | '.join(rest)}".strip()
        case MirrorbotError():
            return str(error)
        case OSError():
            return redact(f"Could not use the disk ({error}); free space, or set MIRRORBOT_HOME.")
    _log.error("%s", redact("".join(traceback.format_exception(error))))
    return redact(f"This is a bug in mirrorbot, please report it: {error!r}")
