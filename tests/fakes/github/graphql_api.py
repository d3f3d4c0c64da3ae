"""The part of GraphQL that a fleet is surveyed with, and the way into a merge queue.

Where GitHub's own schema is installed, queries are checked against it and run on it.
"""

import functools
import os
import subprocess

import graphql

from tests.fakes.github.rules import ALLOW_LIST
from tests.fakes.github.wire import Refusal, Reply, route
from tests.support.needs import need_path

_LONGEST_TEXT = 512_000
_OUR_PART = """
type Query { repository(owner: String!, name: String!): Repository }
type Repository {
  nameWithOwner: String! isPrivate: Boolean! isArchived: Boolean! isDisabled: Boolean!
  isFork: Boolean! parent: Repository defaultBranchRef: Ref
  ref(qualifiedName: String!): Ref
  refs(refPrefix: String!, first: Int, after: String): RefConnection
  object(expression: String): GitObject
  pullRequests(headRefName: String, baseRefName: String, states: [PullRequestState!], first: Int):
    PullRequestConnection!
}
interface GitObject { oid: String! }
type Commit implements GitObject { oid: String! }
type Blob implements GitObject { oid: String! byteSize: Int! text: String }
type Ref { name: String! target: GitObject }
type PageInfo { hasNextPage: Boolean! endCursor: String }
type RefConnection { pageInfo: PageInfo! nodes: [Ref] }
enum PullRequestState { OPEN CLOSED MERGED }
type PullRequestConnection { totalCount: Int! nodes: [PullRequest] }
type PullRequest { number: Int! isCrossRepository: Boolean! labels(first: Int): LabelConnection }
type LabelConnection { totalCount: Int! nodes: [Label] }
scalar GitObjectID
input EnqueuePullRequestInput { pullRequestId: ID! expectedHeadOid: GitObjectID }
type EnqueuePullRequestPayload { clientMutationId: String }
type Mutation { enqueuePullRequest(input: EnqueuePullRequestInput!): EnqueuePullRequestPayload }
type Label { name: String! }
"""


@functools.cache
def schema(*, own):
    if own and (os.environ.get("MIRRORBOT_GRAPHQL") or os.environ.get("CI")):
        return graphql.build_schema(need_path("MIRRORBOT_GRAPHQL").read_text(), assume_valid=True)
    return graphql.build_schema(_OUR_PART)


class Objects:
    """Reads files out of git, once for each commit, so that a fleet costs no process a fork."""

    def __init__(self):
        self._files, self._blobs = {}, {}

    def file(self, repository, path):
        if not (tip := repository.tip(repository.default_branch)):
            return None
        if tip not in self._files:
            lines = repository.root.repo.git("ls-tree", "-r", tip).splitlines()
            self._files[tip] = {line[53:]: line[12:52] for line in lines}
        return self._files[tip].get(path)

    def blob(self, repository, oid):
        if oid not in self._blobs:
            command = ["git", "-C", str(repository.root.repo), "cat-file", "blob", oid]
            self._blobs[oid] = subprocess.run(command, capture_output=True, check=True).stdout
        return self._blobs[oid]


@route("POST", "/api/graphql")
def answer_query(github, request):
    if github.graphql_error:
        return Reply(200, {"errors": [github.graphql_error]})
    if request.token.points_used > request.token.limit:
        return Reply(200, {"errors": [{"type": "RATE_LIMITED", "message": "Rate limit exceeded"}]})
    document = graphql.parse(request.json["query"], no_location=True)
    if len(document.definitions[0].selection_set.selections) > github.repositories_per_query:
        if github.times_out_with_200:
            return Reply(200, None)
        raise Refusal(502, "We couldn't respond to your request in time.")
    known = schema(own=github.validates)
    if github.validates:
        assert not (problems := graphql.validate(known, document)), problems

    def repository(info, owner, name, **defaults):
        key = f"{owner}/{name}".lower()
        found = github.repositories.get(key) or github.moved.get(key)
        if not (shape := _repository(github, request.token, found)):
            raise _error("NOT_FOUND", f"Could not resolve to a Repository with the name '{key}'.")
        return shape

    def enqueue(info, **given):
        holder, number = map(int, given["input"]["pullRequestId"].split("_")[1:])
        pull = next(r for r in github.repositories.values() if r.id == holder).pulls[number - 1]
        if pull.queued:
            raise _error("UNPROCESSABLE", "Pull request is already in the queue")
        if given["input"]["expectedHeadOid"] != pull.head_commit:
            raise _error("UNPROCESSABLE", "The head is not the one expected")
        pull.queued = True
        return {}

    root = {"repository": repository, "enqueuePullRequest": enqueue}
    result = graphql.execute_sync(known, document, root, None, request.json.get("variables"))
    errors = [{"message": e.message, "path": e.path, **e.extensions} for e in result.errors or ()]
    assert all("type" in error for error in errors), errors
    return Reply(200, {"data": result.data} | ({"errors": errors} if errors else {}))


def _error(kind, message):
    return graphql.GraphQLError(message, extensions={"type": kind})


def _connection(items, first, after=None):
    assert 1 <= first <= 100
    end = int(after or 0) + first
    page = {"hasNextPage": end < len(items), "endCursor": str(end)}
    return {"totalCount": len(items), "nodes": items[end - first : end], "pageInfo": page}


def _repository(github, token, state):
    if not state or (state.private and not token.covers(state)):
        return None
    if state.owner in github.allow_lists:
        raise _error("FORBIDDEN", ALLOW_LIST)
    state.settle()
    refs = state.refs()

    def require(permission):
        if state.private and not token.may(permission):
            raise _error("FORBIDDEN", "Resource not accessible by integration")

    def parent(info):
        shape = _repository(github, token, state.parent)
        if state.parent and not shape and github.refuses_hidden_parents:
            raise _error("FORBIDDEN", "Resource not accessible by integration")
        return shape

    def ref(name, prefix="refs/heads/"):
        target = {"__typename": "Commit", "oid": refs.get(name)}
        return {"name": name.removeprefix(prefix), "target": target} if name in refs else None

    def file(info, expression):
        require("contents=read")
        if not (oid := github.objects.file(state, expression.removeprefix("HEAD:"))):
            return None
        content = github.objects.blob(state, oid)
        text = None if b"\0" in content else content[:_LONGEST_TEXT].decode(errors="replace")
        return {"__typename": "Blob", "oid": oid, "byteSize": len(content), "text": text}

    def listing(info, **given):
        prefix = given["refPrefix"]
        found = [ref(name, prefix) for name in sorted(refs) if name.startswith(prefix)]
        return _connection(found, given["first"], given.get("after"))

    def pulls(info, **given):
        require("pull_requests=read")
        wanted = (given["headRefName"], given["baseRefName"])
        found = [p for p in state.pulls if (p.head, p.base) == wanted]
        found = [_pull(state, p) for p in found if p.state.upper() in given["states"]]
        return _connection(found, given["first"])

    return {
        "nameWithOwner": state.full_name,
        "isPrivate": state.private,
        "isArchived": state.archived,
        "isDisabled": False,
        "isFork": state.parent is not None,
        "parent": parent,
        "defaultBranchRef": ref(f"refs/heads/{state.default_branch}"),
        "ref": lambda info, **given: ref(given["qualifiedName"]),
        "refs": listing,
        "object": file,
        "pullRequests": pulls,
    }


def _pull(repository, pull):
    labels = [{"name": name} for name in pull.labels]
    return {
        "number": pull.number,
        "isCrossRepository": pull.source is not repository,
        "labels": lambda info, first, **defaults: _connection(labels, first),
    }
