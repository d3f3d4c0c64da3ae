"""Gathers what the forge and `verify` say about a proposal."""

import re
from dataclasses import dataclass

from mirrorbot.forges.protocol import PullRequest, Readiness
from mirrorbot.sync.build.candidates import Candidate
from mirrorbot.sync.connection import Connection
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
) -> Evidence:
    """Ask about a candidate that can land. Without `pull_request` the forge is not asked."""
    cache, forge, now = connection.cache, connection.fork.endpoint.forge, connection.context.clock()
    head, landed = candidate.commit, candidate.landed
    assert landed
    verifies = connection.mirror.verify
    verdict = verdict_for(connection, branch, landed, attempt=attempt) if verifies else None
    if not (forge and pull_request):
        return Evidence(None, verdict, now)
    has_workflows = any(cache.files_under(landed, folder) for folder in _WORKFLOW_FOLDERS)
    record = read_record(pull_request.body)
    return Evidence(
        forge.readiness(pull_request, head, branch, has_workflows=has_workflows),
        verdict,
        min(record.since, now) if record.head == head and record.since else now,
        skips_ci=bool(_SKIPS_CI.search(cache.commit(head).message)),
    )
