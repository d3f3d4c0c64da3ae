"""Joins GitHub's merge queue, and sees whether a pull request is in it."""

from mirrorbot.errors import NeedsPerson, TryLater
from mirrorbot.forges.github.api import GitHubApi
from mirrorbot.forges.github.protection import BranchProtection
from mirrorbot.forges.repository_api import HIDDEN, REFUSED, RepositoryApi

_ENQUEUE = """mutation($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId }
}"""


def is_queued(repository: RepositoryApi, number: int, base: str) -> bool:
    """Look for the branch on which the queue tries an entry: the only trace that REST shows."""
    prefix = f"heads/gh-readonly-queue/{base}/pr-{number}-"
    return bool(repository.get(f"/git/matching-refs/{prefix}", tolerate=HIDDEN))


def enqueue(
    repository: RepositoryApi, number: int, commit: str, base: BranchProtection, style: str
) -> str:
    """Join the queue and raise TryLater, or return the new tip if it is merged already."""
    # The queue lands in its own way, and a squash in place of a merge loses upstream's commits.
    if base.queue_method != style:
        raise NeedsPerson(
            f"{base.name} has a merge queue that is not known to {style}. Add #{number} to the "
            "queue yourself, or give the mirror the method that the queue's ruleset names."
        )
    body = {"sha": commit, "merge_action": "merge_queue"}
    reply = repository.write("PUT", f"/pulls/{number}/merge-async", body, tolerate=REFUSED)
    status = reply.data.get("status") if isinstance(reply.data, dict) else None
    if status == "merged":
        return str(reply.data["details"]["sha"])
    # Enterprise Server has the queue but not that endpoint.
    if status in ("pending", "enqueued") or (
        reply.status == 404 and _enqueue_by_graphql(repository, number, commit)
    ):
        raise TryLater(f"#{number} is in the merge queue of {base.name}.")
    raise NeedsPerson(f"The merge queue of {base.name} did not take #{number}. Add it yourself.")


def _enqueue_by_graphql(repository: RepositoryApi, number: int, commit: str) -> bool:
    api = repository.api
    assert isinstance(api, GitHubApi)
    variables = {"id": repository.get(f"/pulls/{number}")["node_id"], "head": commit}
    body = {"query": _ENQUEUE, "variables": variables}
    reply = api.call("POST", api.graphql_url, body, subject=repository.name)
    errors = (reply.data or {}).get("errors") or ()
    if any(str(error.get("type")).startswith("RATE_LIMIT") for error in errors):
        raise api.rate_limited(reply)
    return not errors or "already" in reply.complaint
