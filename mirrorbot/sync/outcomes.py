"""How a run begins and ends. No kind of error means up to date."""

import logging
import shlex
import traceback
from dataclasses import replace

from mirrorbot.errors import MirrorbotError, NeedsPerson, RateLimited, TryLater
from mirrorbot.redaction import redact
from mirrorbot.results import Outcome, SyncResult
from mirrorbot.settings.model import Mirror
from mirrorbot.settings.problems import ConfigError
from mirrorbot.settings.repositories import without_credentials
from mirrorbot.sync.hints import resolve_command, unpushed_options
from mirrorbot.sync.plan.actions import Plan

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
    if not (result.dry_run and result.actions):
        return result
    reason = result.reason
    if result.conflicts and result.fork and result.branch:
        command = shlex.join(resolve_command(result.fork, result.branch, mirror.method))
        reason = reason.replace(
            command, f"{command} {shlex.join(unpushed_options(mirror, result))}"
        )
    return replace(result, reason=f"Dry run; a real one would report: {reason}")


def ended_by(error: Exception, so_far: SyncResult) -> SyncResult:
    plan = plan_for_error(error)
    reason = f"{so_far.reason} {plan.reason}".strip()
    if plan.outcome is Outcome.WAITING and so_far.outcome.needs_a_person:
        return replace(so_far, reason=reason)  # Waiting would say that nobody has to act.
    return replace(so_far, outcome=plan.outcome, reason=reason, retry_at=plan.retry_at)


def plan_for_error(error: Exception) -> Plan:
    match error:
        case RateLimited():
            return Plan(Outcome.WAITING, str(error), retry_at=error.retry_at)
        case TryLater():
            return Plan(Outcome.WAITING, str(error))
        case NeedsPerson():
            return Plan(Outcome.HELD, str(error))
        case ConfigError():
            first, *rest = str(error).splitlines()
            return Plan(Outcome.FAILED, f"{first} {' | '.join(rest)}".strip())
        case MirrorbotError():
            return Plan(Outcome.FAILED, str(error))
        case OSError():
            reason = f"Could not use the disk ({error}); free space, or set MIRRORBOT_HOME."
            return Plan(Outcome.FAILED, redact(reason))
    _log.error("%s", redact("".join(traceback.format_exception(error))))
    return Plan(Outcome.FAILED, redact(f"This is a bug in mirrorbot, please report it: {error!r}"))
