"""Gathers what the forge and `verify` say about a proposal."""

import re
from dataclasses import dataclass, replace

from mirrorbot.forges.protocol import PullRequest, Readiness
from mirrorbot.forges.reviews import DRAFT
from mirrorbot.git.repository import Repository
from mirrorbot.sync.build.candidates import Candidate
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.stored.body import read_record
from mirrorbot.sync.verify.verdicts import Verdict, verdict_for

_WORKFLOW_FOLDERS = (".github/workflows", ".gitea/workflows", ".forgejo/workflows")
_SKIPS_CI = re.compile(
    r"\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true$", re.I | re.M
)


@dataclass(frozen=True)
class Evidence:
    readiness: Readiness | None = None
    """None when no pull request carries the proposal, or the forge was not asked."""
    verdict: Verdict | None = None
    """What `verify` made of the tree that would land, if it has run."""
    proposed_at: float = 0
    skips_ci: bool = False
    """The head's message tells the forge to start no workflow."""


def gather(
    connection: Connection,
    branch: str,
    candidate: Candidate,
    pull_request: PullRequest | None,
    *,
    attempt: str = "",
    lands_by_itself: bool = True,
) -> Evidence:
    """Ask about a candidate that can land. Without `pull_request` the forge is not asked."""
    cache, forge, now = connection.cache, connection.fork.endpoint.forge, connection.context.clock()
    head, landed = candidate.commit, candidate.landed
    assert landed
    verifies = connection.mirror.verify
    verdict = verdict_for(connection, branch, landed, attempt=attempt) if verifies else None
    if not (forge and pull_request):
        return Evidence(None, verdict, now)
    record = read_record(pull_request.body)
    proposed_at = min(record.since, now) if record.head == head and record.since else now
    # Whether the fork has CI decides only the grace period, and the warning of a landing after it.
    is_in_grace = now - proposed_at < connection.mirror.check_grace.total_seconds()
    readiness = forge.readiness(
        pull_request,
        head,
        branch,
        has_workflows=_has_workflows(cache, landed),
        looks_for_ci=lands_by_itself or is_in_grace,
    )
    return Evidence(readiness, verdict, proposed_at, _skips_ci(cache, head))


def foresee(
    connection: Connection, fork_branch: ForkBranch, candidate: Candidate, now: float
) -> Evidence | None:
    """Tell what a commit that is new to the fork will meet, if it is sure to wait for workflows.

    That spares asking for checks and reviews that it cannot have yet. Nothing lands on this.
    """
    cache, forge, mirror = connection.cache, connection.fork.endpoint.forge, connection.mirror
    head, landed = candidate.commit, candidate.landed
    known = {*connection.fork.branches.values(), fork_branch.proposal_tip}
    known.update(each.head_commit for each in fork_branch.pull_requests)
    if not (forge and landed) or head in known or not _has_workflows(cache, landed):
        return None
    if mirror.verify or mirror.merge_unstable or not mirror.check_grace or _skips_ci(cache, head):
        return None
    readiness = forge.outlook(fork_branch.proposal, fork_branch.name)
    if not readiness:
        return None
    blockers = (DRAFT,) * mirror.draft + readiness.blockers
    return Evidence(replace(readiness, blockers=blockers), None, now)


def _has_workflows(cache: Repository, commit: str) -> bool:
    return any(cache.files_under(commit, folder) for folder in _WORKFLOW_FOLDERS)


def _skips_ci(cache: Repository, commit: str) -> bool:
    return bool(_SKIPS_CI.search(cache.commit(commit).message))
