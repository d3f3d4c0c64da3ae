"""What GitHub's checks, reviews, protection and rulesets say about one commit."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from mirrorbot.forges.checks import CheckResult, tally
from mirrorbot.forges.github.checks import NOT_SHOWN, CommitChecks
from mirrorbot.forges.github.merge_queue import is_queued
from mirrorbot.forges.github.protection import BranchProtection
from mirrorbot.forges.protocol import Readiness
from mirrorbot.forges.reply import Json
from mirrorbot.forges.repository_api import HIDDEN, RepositoryApi
from mirrorbot.forges.reviews import DRAFT, Review, Reviews

MERGEABLE = ("clean", "unstable", "has_hooks")
"""The values of `mergeable_state` that say that protection is satisfied."""
_STANCES: dict[str, Literal["approves", "objects", "dismissed"]] = {
    "APPROVED": "approves",
    "CHANGES_REQUESTED": "objects",
    "DISMISSED": "dismissed",
}
# A read is what starts GitHub's computation, so without these a rare cron might never see its end.
_PAUSES_WHILE_COMPUTING = (0.5, 1, 2)


def await_merge_state(repository: RepositoryApi, pull: Json, commit: str) -> str:
    """Read `mergeable_state`, asking again for a few seconds while it is unknown."""
    for pause in _PAUSES_WHILE_COMPUTING:
        if _merge_state(pull, commit) != "unknown" or pull["state"] != "open":
            break
        time.sleep(pause)
        pull = repository.get(f"/pulls/{pull['number']}")
    return _merge_state(pull, commit)


def read_checks(repository: RepositoryApi, commit: str, base: BranchProtection) -> Readiness:
    checks = CommitChecks(repository, commit)
    results = _results(checks, has_workflows=True)
    return _summary([*results, NOT_SHOWN] if checks.some_are_hidden else results, base)


def read_outlook(base: BranchProtection) -> Readiness:
    """Read what protection asks of a commit that has neither checks nor reviews yet."""
    blockers = Reviews(()).blockers(base.ruleset_approvals)
    return replace(_summary([], base), expects_checks=True, blockers=tuple(blockers))


def read_readiness(
    repository: RepositoryApi, pull: Json, commit: str, base: BranchProtection, has_workflows: bool
) -> Readiness:
    number = pull["number"]
    checks = CommitChecks(repository, commit)
    results = _results(checks, has_workflows=has_workflows)
    reviews = Reviews(_reviews(repository, number, commit))
    # Only GitHub's verdict shows hidden checks, and reviews that an admin's token would bypass.
    needs_verdict = checks.some_are_hidden or (
        (base.is_protected or bool(checks.replaced_failures)) and _is_green(_summary(results, base))
    )
    state = (
        await_merge_state(repository, pull, commit) if needs_verdict else _merge_state(pull, commit)
    )
    found = _summary(results + _implied_results(state, results, checks, base), base)
    outdated = state == "behind" or (
        state not in MERGEABLE and base.is_known_strict and base.is_ahead_of(commit)
    )

    blockers = [DRAFT] if pull.get("draft") else []
    blockers += reviews.blockers(_approvals_to_count(state, reviews, base))
    if has_workflows and not (found.pending or found.failing) and checks.await_approval:
        blockers.append("someone to approve its workflow runs")
    awaiting = []
    is_explained = bool(blockers) or outdated
    if base.queue_method and is_queued(repository, number, base.name):
        awaiting.append("the merge queue")
        outdated = False  # The queue tries it on the tip.
    elif state == "unknown" and needs_verdict and not is_explained:
        awaiting.append("GitHub's verdict on whether it may be merged")
    elif state == "blocked" and _is_green(found) and not (is_explained or base.queue_method):
        blockers += _likely_blockers(checks, base)

    return replace(
        found,
        awaiting=tuple(awaiting),
        blockers=tuple(blockers),
        reviewed=reviews.cover_the_head,
        outdated=outdated,
        base_tip=base.tip or pull["base"]["sha"],
    )


def _merge_state(pull: Json, commit: str) -> str:
    """Read `mergeable_state`. What GitHub says of an earlier head says nothing of this one."""
    return (
        str(pull.get("mergeable_state", "unknown")) if pull["head"]["sha"] == commit else "unknown"
    )


def _results(checks: CommitChecks, *, has_workflows: bool) -> list[CheckResult]:
    results = checks.results
    if has_workflows and _is_green(tally(results)):
        results += checks.workflows_without_runs()
    return results


def _summary(results: list[CheckResult], base: BranchProtection) -> Readiness:
    return replace(
        tally(results),
        required=base.required_checks,
        expects_checks=bool(results or base.required_checks),
        has_merge_queue=base.queue_method is not None,
        base_tip=base.tip,
    )


def _is_green(found: Readiness) -> bool:
    return not (found.pending or found.failing or set(found.required) - set(found.passed))


def _implied_results(
    state: str, results: list[CheckResult], checks: CommitChecks, base: BranchProtection
) -> list[CheckResult]:
    """Work out what GitHub's verdict says of checks that we did not see, or did not count."""
    implied = []
    if checks.some_are_hidden and state in MERGEABLE:
        implied += [CheckResult(name, "passed") for name in base.required_checks]
    if state == "unstable" and _is_green(tally(results)):
        still_counted = [CheckResult(name, "failing") for name in checks.replaced_failures]
        implied += still_counted or [NOT_SHOWN]
    return implied


def _approvals_to_count(state: str, reviews: Reviews, base: BranchProtection) -> int | None:
    """Say how many approvals to demand. GitHub's verdict does, unless old ones are in it."""
    if reviews.stale_approvers:
        return base.required_approvals
    return 0 if state in MERGEABLE else base.ruleset_approvals


def _likely_blockers(checks: CommitChecks, base: BranchProtection) -> list[str]:
    """Name what may be blocking a green pull request, since GitHub does not say."""
    reruns = [
        f"a rerun of the {'cancelled' if conclusion == 'cancelled' else 'failed'} {name}"
        for name, conclusion in checks.replaced_failures.items()
        if name in base.required_checks
    ]
    return reruns + base.opaque_demands or [
        f"an approving review, the merge queue or whatever else protection asks on {base.name}"
    ]


def _reviews(repository: RepositoryApi, number: int, commit: str) -> Iterator[Review]:
    for review in repository.pages(f"/pulls/{number}/reviews", tolerate=HIDDEN):
        # On a public repository anyone can review, and a stranger's word must not hold a mirror.
        is_decisive = review["state"] in _STANCES and review.get("user")
        if is_decisive and not _is_by_a_stranger(repository, review):
            is_current = review["commit_id"] == commit
            yield Review(review["user"]["login"], _STANCES[review["state"]], is_current)


def _is_by_a_stranger(repository: RepositoryApi, review: Json) -> bool:
    if review.get("author_association") in ("OWNER", "MEMBER", "COLLABORATOR"):
        return False
    # To an App, a member whose membership is private looks like anyone else.
    access = repository.get(f"/collaborators/{review['user']['login']}/permission", tolerate=HIDDEN)
    return bool(access) and access["permission"] in ("read", "none")


def workflows_are_disabled(repository: RepositoryApi) -> bool:
    workflows = repository.pages("/actions/workflows", "workflows", tolerate=HIDDEN)
    states = {workflow["state"] for workflow in workflows}
    if states and "active" not in states:
        return True
    settings = repository.get("/actions/permissions", tolerate=HIDDEN)
    return bool(settings) and not settings["enabled"]
