"""What Gitea's statuses, reviews and protection say about one commit."""

import glob
import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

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

_REVIEW_STANCES = {"APPROVED": True, "REQUEST_CHANGES": False}
# The two things in Gitea's globs that fnmatch lacks: `\x` for a plain x, and `{a,b}`.
_ESCAPE = re.compile(r"\\(.)")
_ALTERNATIVES = re.compile(r"(?<!\\)\{((?:\\.|[^{}\\])*)\}")


def read_readiness(
    forge: Forge,
    repository: RepositoryApi,
    pull_request: PullRequest,
    commit: str,
    base: str,
    has_workflows: bool,
) -> Readiness:
    pull = repository.get(f"/pulls/{pull_request.number}")
    branch = repository.get(f"/branches/{base}")
    checks = list(_checks(repository, commit))
    patterns = branch["status_check_contexts"] if branch["enable_status_check"] else None
    required = {name for pattern in patterns or () for name in _named_by(pattern, checks)}

    blockers = [DRAFT] if pull.get("draft") else []
    reviews = _reviews(repository, pull_request.number)
    blockers += review_blockers(reviews, branch["required_approvals"])
    if branch["protected"] and not branch["user_can_merge"]:
        blockers.append(f"someone whom branch protection allows to merge into {base}")

    earlier = earlier_commits(forge, pull["head"]["label"], base, branch["commit"]["id"])
    expects_checks = (
        bool(checks or branch["enable_status_check"])
        or (has_workflows and pull["base"]["repo"].get("has_actions", True))
        or any(any(_checks(repository, other)) for other in earlier)
    )
    return replace(
        tally(checks),
        required=tuple(sorted(required)),
        expects_checks=expects_checks,
        blockers=tuple(blockers),
    )


def _checks(repository: RepositoryApi, commit: str) -> Iterator[Check]:
    for status in repository.pages(f"/commits/{commit}/status", "statuses", tolerate=(404,)):
        yield Check(status["context"], status_verdict(status["status"]))


def _named_by(pattern: str, checks: list[Check]) -> list[str]:
    """A required check is a glob, which stands for itself until something matches it."""
    return [check.name for check in checks if _matches(check.name, pattern)] or [pattern]


def _matches(name: str, pattern: str) -> bool:
    if group := _ALTERNATIVES.search(pattern):
        before, after = pattern[: group.start()], pattern[group.end() :]
        choices = re.split(r"(?<!\\),", group[1])
        return any(_matches(name, before + choice + after) for choice in choices)
    return fnmatchcase(name, _ESCAPE.sub(lambda escaped: glob.escape(escaped[1]), pattern))


def _reviews(repository: RepositoryApi, number: int) -> Iterator[tuple[str, bool | None]]:
    for review in repository.pages(f"/pulls/{number}/reviews", tolerate=HIDDEN):
        if review["state"] in _REVIEW_STANCES and review["user"]:
            # Only a person's latest review, and only with the right to give one, is official.
            counts = review["official"] and not review["dismissed"]
            yield review["user"]["login"], _REVIEW_STANCES[review["state"]] if counts else None
