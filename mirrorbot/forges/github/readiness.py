"""What GitHub's checks, reviews, protection and rulesets say about one commit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from mirrorbot.forges.api import Forbidden, Json
from mirrorbot.forges.checks import (
    DRAFT,
    Check,
    earlier_commits,
    review_blockers,
    status_verdict,
    tally,
)
from mirrorbot.forges.protocol import Forge, PullRequest, Readiness
from mirrorbot.forges.repository_api import HIDDEN, RepositoryApi

Rules = dict[str, list[Json]]

_REVIEW_STANCES = {"APPROVED": True, "CHANGES_REQUESTED": False, "DISMISSED": None}
# Rules that can keep a pull request blocked for a reason that the REST API does not report.
_OPAQUE_RULES = {
    "update": "someone whom a ruleset allows to update the branch",
    "required_deployments": "the deployment that a ruleset requires",
    "required_signatures": "the signed commits that a ruleset requires",
    "code_scanning": "the code scanning that a ruleset requires",
    "workflows": "the workflow that a ruleset requires",
    "pull_request": "the code owner's review or resolved conversations that a ruleset requires",
}


class _Results(NamedTuple):
    checks: list[Check]
    restarted: list[str]
    """Checks with a cancelled run besides, which GitHub sometimes goes on counting."""
    some_are_hidden: bool
    """The token was refused a part of them, which must not read as green."""


def read_readiness(
    forge: Forge,
    repository: RepositoryApi,
    pull_request: PullRequest,
    commit: str,
    base: str,
    has_workflows: bool,
) -> Readiness:
    number = pull_request.number
    pull = repository.get(f"/pulls/{number}")
    branch = repository.get(f"/branches/{base}", tolerate=HIDDEN) or {"commit": pull["base"]}
    rules = rules_for(repository, base)
    # What GitHub says of an earlier head says nothing of this one.
    state = pull.get("mergeable_state") if pull["head"]["sha"] == commit else "unknown"
    checks, restarted, some_are_hidden = _checks(repository, commit)
    required = _required_checks(branch, rules)
    if some_are_hidden and state in ("clean", "unstable"):
        # Neither state is given until the required checks have passed.
        checks += [Check(name, "passed") for name in required]
    if all(check.verdict == "passed" for check in checks):
        if has_workflows and _has_unfinished_workflow(repository, commit):
            checks.append(Check("a workflow with jobs still to start", "pending"))
        elif state == "unstable" and restarted:
            checks += [Check(name, "failing") for name in restarted]
        elif state == "unstable":
            checks.append(Check("a check that GitHub does not show to this token", "pending"))
    found = tally(checks)

    blockers = [DRAFT] if pull.get("draft") else []
    # GitHub's own verdict outranks our count of approvals.
    approvals = 0 if state in ("clean", "unstable") else _required_approvals(rules)
    blockers += review_blockers(_reviews(repository, number), approvals)
    awaiting = []
    checks_explain_it = found.pending or found.failing or set(required) - set(found.passed)
    if "merge_queue" in rules and _is_queued(repository, number, base):
        awaiting.append("the merge queue")
    elif state == "behind":
        blockers.append(f"to be up to date with {base}, as branch protection requires")
    elif state == "unknown" and some_are_hidden:
        awaiting.append("GitHub's verdict on checks that the token may not read")
    elif state == "blocked" and not (blockers or checks_explain_it or "merge_queue" in rules):
        causes = [f"a rerun of the cancelled {name}" for name in restarted if name in required]
        causes += [phrase for rule, phrase in _OPAQUE_RULES.items() if rule in rules]
        blockers += causes or [
            f"an approving review, the merge queue or whatever else protection asks on {base}"
        ]

    earlier = earlier_commits(forge, pull["head"]["ref"], base, branch["commit"]["sha"])
    expects_checks = (
        bool(checks or required)
        or (has_workflows and not _workflows_are_disabled(repository))
        or any(_checks(repository, other).checks for other in earlier)
    )
    return replace(
        found,
        required=required,
        expects_checks=expects_checks,
        awaiting=tuple(awaiting),
        blockers=tuple(blockers),
    )


def rules_for(repository: RepositoryApi, branch: str) -> Rules:
    """Each kind of active rule, with its parameters from every ruleset that has it."""
    rules: Rules = {}
    for rule in repository.pages(f"/rules/branches/{branch}", tolerate=HIDDEN):
        rules.setdefault(rule["type"], []).append(rule.get("parameters") or {})
    return rules


def _checks(repository: RepositoryApi, commit: str) -> _Results:
    runs: list[tuple[str, str]] = []
    some_are_hidden = False
    for read in (_check_runs, _statuses):
        try:
            runs += list(read(repository, commit))
        except Forbidden:
            some_are_hidden = True
    # Labelling or editing a pull request can start a workflow again, cancelling its first run.
    carried_on = {name for name, state in runs if state != "cancelled"}
    replaced = {(name, "cancelled") for name in carried_on}.intersection(runs)
    checks = [Check(run[0], status_verdict(run[1])) for run in runs if run not in replaced]
    return _Results(checks, sorted(name for name, _ in replaced), some_are_hidden)


def _check_runs(repository: RepositoryApi, commit: str) -> Iterator[tuple[str, str]]:
    for run in repository.pages(f"/commits/{commit}/check-runs", "check_runs", tolerate=(404,)):
        yield run["name"], run["conclusion"] if run["status"] == "completed" else "pending"


def _statuses(repository: RepositoryApi, commit: str) -> Iterator[tuple[str, str]]:
    # The combined `state` is no use: it is "pending" when there are no statuses at all.
    for status in repository.pages(f"/commits/{commit}/status", "statuses", tolerate=(404,)):
        yield status["context"], status["state"]


def _has_unfinished_workflow(repository: RepositoryApi, commit: str) -> bool:
    """A job that waits for another job or workflow has no check run yet."""
    suites = repository.pages(f"/commits/{commit}/check-suites", "check_suites", tolerate=HIDDEN)
    # Other Apps get a suite for every push, and it stays queued if they never use it.
    return any(
        suite["status"] != "completed" and (suite["app"] or {}).get("slug") == "github-actions"
        for suite in suites
    )


def _required_checks(branch: Json, rules: Rules) -> tuple[str, ...]:
    classic = (branch.get("protection") or {}).get("required_status_checks") or {}
    names = set() if classic.get("enforcement_level") == "off" else set(classic.get("contexts", ()))
    for rule in rules.get("required_status_checks", ()):
        names.update(check["context"] for check in rule["required_status_checks"])
    return tuple(sorted(names))


def _required_approvals(rules: Rules) -> int:
    counts = (rule["required_approving_review_count"] for rule in rules.get("pull_request", ()))
    return max(counts, default=0)


def _reviews(repository: RepositoryApi, number: int) -> Iterator[tuple[str, bool | None]]:
    for review in repository.pages(f"/pulls/{number}/reviews", tolerate=HIDDEN):
        # On a public repository anyone can review, and a stranger's word must not hold a mirror.
        is_decisive = review["state"] in _REVIEW_STANCES and review.get("user")
        if is_decisive and not _is_by_a_stranger(repository, review):
            yield review["user"]["login"], _REVIEW_STANCES[review["state"]]


def _is_by_a_stranger(repository: RepositoryApi, review: Json) -> bool:
    if review.get("author_association") in ("OWNER", "MEMBER", "COLLABORATOR"):
        return False
    # To an App, a member whose membership is private looks like anyone else.
    access = repository.get(f"/collaborators/{review['user']['login']}/permission", tolerate=HIDDEN)
    return bool(access) and access["permission"] in ("read", "none")


def _is_queued(repository: RepositoryApi, number: int, base: str) -> bool:
    """The queue tries each entry on a branch of its own, the only trace that REST shows."""
    prefix = f"heads/gh-readonly-queue/{base}/pr-{number}-"
    return bool(repository.get(f"/git/matching-refs/{prefix}", tolerate=HIDDEN))


def _workflows_are_disabled(repository: RepositoryApi) -> bool:
    settings = repository.get("/actions/permissions", tolerate=HIDDEN)
    if settings and not settings["enabled"]:
        return True
    workflows = repository.pages("/actions/workflows", "workflows", tolerate=HIDDEN)
    states = {workflow["state"] for workflow in workflows}
    return bool(states) and "active" not in states
