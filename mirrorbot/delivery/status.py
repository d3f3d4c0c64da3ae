"""The fleet and the outbox at a glance, as `status --json` prints them."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mirrorbot.delivery.branches import Branch, branches_of
from mirrorbot.delivery.sending import seconds_until_retry
from mirrorbot.render.digest_views import Trouble
from mirrorbot.results import Outcome
from mirrorbot.settings.model import Digest, Mirror
from mirrorbot.settings.repositories import without_credentials
from mirrorbot.store.records import BranchState, DigestProblem, Post


@dataclass(frozen=True)
class MirrorStatus:
    """Times are epoch seconds. A mirror that has never run has no outcome."""

    mirror: str
    fork: str | None
    branch: str | None
    upstream: str | None
    outcome: Outcome | None = None
    reason: str = "It has not run yet."
    attention: Trouble | None = None
    behind: int | None = None
    behind_since: float | None = None
    last_run: float | None = None
    last_success: float | None = None
    pull_request: int | None = None
    pull_request_url: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class DeliveryStatus:
    destination: str
    pending: int
    oldest: float
    attempts: int
    error: str | None
    retry_at: float | None
    """None if no post waits, or no destination of this name is in the config."""
    problem: str | None = None
    """What keeps its digests from being made, such as a slip in its template."""
    problem_since: float | None = None


def mirror_statuses(
    mirrors: Sequence[Mirror], states: Sequence[BranchState], now: float
) -> list[MirrorStatus]:
    rows = defaultdict(list)
    for branch in branches_of(mirrors, states):
        if not branch.retired:
            rows[branch.mirror.name].append(_status(branch, now))
    return [row for mirror in mirrors for row in rows[mirror.name] or [_never_run(mirror)]]


def delivery_statuses(
    digests: Sequence[Digest], posts: Sequence[Post], problems: Sequence[DigestProblem]
) -> list[DeliveryStatus]:
    """A row for each destination that has posts waiting, or whose digests cannot be made."""
    configured, now = {digest.name for digest in digests}, time.time()
    queues = defaultdict(list)
    for post in posts:
        queues[post.destination].append(post)
    rows = {}
    for name, (first, *later) in queues.items():
        retry_at = min(max(first.retry_at, first.created_at), now + seconds_until_retry(first, now))
        rows[name] = DeliveryStatus(
            name,
            1 + len(later),
            first.created_at,
            first.attempts,
            first.error,
            retry_at if name in configured else None,
        )
    for problem in problems:
        if (name := problem.destination) in configured:
            row = rows.get(name, DeliveryStatus(name, 0, problem.since, 0, problem.message, None))
            rows[name] = replace(row, problem=problem.message, problem_since=problem.since)
    return list(rows.values())


def _status(branch: Branch, now: float) -> MirrorStatus:
    state, result = branch.state, branch.state.result
    still_open = result.outcome not in (Outcome.SYNCED, Outcome.UP_TO_DATE)
    return MirrorStatus(
        mirror=state.mirror,
        fork=result.fork,
        branch=state.branch or None,
        upstream=result.upstream,
        outcome=result.outcome,
        reason=result.reason,
        attention=branch.trouble(now),
        behind=result.behind,
        behind_since=result.behind_since,
        last_run=state.checked_at,
        last_success=state.succeeded_at,
        pull_request=result.pull_request if still_open else None,
        pull_request_url=result.pull_request_url if still_open else None,
        warnings=result.warnings,
    )


def _never_run(mirror: Mirror) -> MirrorStatus:
    fork, upstream = (name and without_credentials(name) for name in (mirror.fork, mirror.upstream))
    return MirrorStatus(mirror.name, fork, mirror.branch, upstream)
