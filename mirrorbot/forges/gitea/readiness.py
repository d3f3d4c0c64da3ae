"""What Gitea's statuses, reviews and protection say about one commit."""

import glob
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from mirrorbot.forges.checks import CheckResult, status_of, tally
from mirrorbot.forges.protocol import Readiness
from mirrorbot.forges.reply import Json
from mirrorbot.forges.repository_api import HIDDEN, RepositoryApi
from mirrorbot.forges.reviews import DRAFT, Review, Reviews

# The two things in Gitea's globs that fnmatch lacks: `\x` for a plain x, and `{a,b}`.
_ESCAPE = re.compile(r"\\(.)")
_ALTERNATIVES = re.compile(r"(?<!\\)\{((?:\\.|[^{}\\])*)\}")


def read_checks(repository: RepositoryApi, commit: str, branch: Json) -> Readiness:
    checks = list(_statuses(repository, commit))
    patterns = branch["status_check_contexts"] if branch["enable_status_check"] else None
    required = {name for pattern in patterns or () for name in _named_by(pattern, checks)}
    return replace(
        tally(checks),
        required=tuple(sorted(required)),
        expects_checks=bool(checks or branch["enable_status_check"]),
        base_tip=branch["commit"]["id"],
    )


def read_readiness(
    repository: RepositoryApi,
    number: int,
    commit: str,
    base: str,
    has_workflows: bool,
    earlier_commits: Callable[[str, str, str], Iterator[str]],
) -> Readiness:
    pull = repository.get(f"/pulls/{number}")
    branch = repository.get(f"/branches/{base}")
    checks = read_checks(repository, commit, branch)
    reviews = Reviews(_reviews(repository, number, commit))

    blockers = [DRAFT] if pull.get("draft") else []
    blockers += reviews.blockers(branch["required_approvals"])
    if branch["protected"] and not branch["user_can_merge"]:
        blockers.append(f"someone whom branch protection allows to merge into {base}")

    earlier = earlier_commits(pull["head"]["label"], base, branch["commit"]["id"])
    expects_checks = (
        checks.expects_checks
        or (has_workflows and pull["base"]["repo"].get("has_actions", True))
        or any(any(_statuses(repository, other)) for other in earlier)
    )
    return replace(
        checks,
        expects_checks=expects_checks,
        blockers=tuple(blockers),
        reviewed=reviews.cover_the_head,
        outdated=_is_strict(repository, branch) and is_behind(repository, commit, base),
    )


def is_behind(repository: RepositoryApi, commit: str, branch: str) -> bool:
    comparison = repository.get(f"/compare/{commit}...{branch}", tolerate=HIDDEN)
    return bool(comparison and comparison["total_commits"])


def _is_strict(repository: RepositoryApi, branch: Json) -> bool:
    """Whether an outdated head is refused. Only an admin is told; others learn it on landing."""
    if not (name := branch.get("effective_branch_protection_name")):
        return False
    rule = repository.get("/branch_protections/", item=name, tolerate=HIDDEN)
    return bool(rule and rule["block_on_outdated_branch"])


def _statuses(repository: RepositoryApi, commit: str) -> Iterator[CheckResult]:
    for status in repository.pages(f"/commits/{commit}/status", "statuses", tolerate=(404,)):
        yield CheckResult(status["context"], status_of(status["status"]))


def _named_by(pattern: str, checks: list[CheckResult]) -> list[str]:
    """List the checks that a required glob matches, or the glob itself until one does."""
    return [check.name for check in checks if _matches(check.name, pattern)] or [pattern]


def _matches(name: str, pattern: str) -> bool:
    if group := _ALTERNATIVES.search(pattern):
        before, after = pattern[: group.start()], pattern[group.end() :]
        choices = re.split(r"(?<!\\),", group[1])
        return any(_matches(name, before + choice + after) for choice in choices)
    return fnmatchcase(name, _ESCAPE.sub(lambda escaped: glob.escape(escaped[1]), pattern))


def _reviews(repository: RepositoryApi, number: int, commit: str) -> Iterator[Review]:
    for review in repository.pages(f"/pulls/{number}/reviews", tolerate=HIDDEN):
        if review["state"] not in ("APPROVED", "REQUEST_CHANGES") or not review["user"]:
            continue
        author = review["user"]["login"]
        is_current = review["commit_id"] == commit and not review["stale"]
        # Only a person's latest review, and only with the right to give one, is official.
        if review["dismissed"] or not review["official"]:
            yield Review(author, "dismissed", is_current)
        else:
            approves = review["state"] == "APPROVED"
            yield Review(author, "approves" if approves else "objects", is_current)
