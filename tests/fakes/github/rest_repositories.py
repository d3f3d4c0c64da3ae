"""Repositories, their refs, rules and CI results."""

from tests.fakes.github import shapes
from tests.fakes.github.rules import protection_refusal, workflow_refusal
from tests.fakes.github.wire import Refusal, Reply, page_of, route

REPOSITORY = "/repos/{owner}/{repo}"


@route("GET", REPOSITORY, "metadata=read")
def get_repository(github, request, repository):
    return Reply(200, shapes.full_repository(github, repository))


@route("GET", REPOSITORY + "/branches/{branch}", "contents=read")
def get_branch(github, request, repository, branch):
    if not repository.tip(branch):
        raise Refusal(404, "Branch not found")
    return Reply(200, shapes.branch(github, repository, branch))


@route("GET", REPOSITORY + "/rules/branches/{branch}", "metadata=read")
def list_rules(github, request, repository, branch):
    protection = repository.protections.get(branch)
    rules = shapes.rules(protection) if protection and protection.ruleset else []
    return page_of(github, request, rules, dict)


@route("GET", REPOSITORY + "/commits/{ref}/check-runs", "checks=read")
def list_check_runs(github, request, repository, ref):
    url, runs = github.api_url + request.path, repository.check_runs.get(ref, [])
    return page_of(github, request, runs, lambda r: shapes.check_run(url, ref, *r), "check_runs")


@route("GET", REPOSITORY + "/commits/{ref}/check-suites", "checks=read")
def list_check_suites(github, request, repository, ref):
    def shape(suite):
        return shapes.check_suite(github, repository, ref, *suite)

    return page_of(github, request, repository.check_suites.get(ref, []), shape, "check_suites")


@route("GET", REPOSITORY + "/collaborators/{username}/permission", "metadata=read")
def get_permission(github, request, repository, username):
    level = "write" if username in repository.collaborators else "read"
    return Reply(200, {"permission": level, "role_name": level, "user": None})


@route("GET", REPOSITORY + "/commits/{ref}/status", "statuses=read")
def combined_status(github, request, repository, ref):
    url, statuses = github.api_url + request.path, repository.statuses.get(ref, {})
    states = set(statuses.values())
    state = "success" if states == {"success"} else "pending"
    return page_of(
        github,
        request,
        list(statuses.items()),
        lambda status: shapes.status(url, *status),
        "statuses",
        state="failure" if states & {"failure", "error"} else state,
        sha=ref,
        repository=shapes.listed_repository(github, repository),
        commit_url=url,
        url=url,
    )


@route("GET", REPOSITORY + "/actions/permissions", "administration=read")
def actions_permissions(github, request, repository):
    return Reply(200, {"enabled": repository.actions_enabled})


@route("GET", REPOSITORY + "/actions/workflows", "actions=read")
def list_workflows(github, request, repository):
    listing = repository.try_git("ls-tree", "--name-only", "HEAD", ".github/workflows/") or ""

    def shape(path):
        return shapes.workflow(github.api_url + request.path, path, repository.workflow_state)

    return page_of(github, request, listing.splitlines(), shape, "workflows")


@route("GET", REPOSITORY + "/git/ref/{ref}", "contents=read")
def get_ref(github, request, repository, ref):
    if not (commit := repository.refs().get(f"refs/{ref}")):
        raise Refusal(404, "Not Found")
    return Reply(200, shapes.ref(github, repository, f"refs/{ref}", commit))


@route("GET", REPOSITORY + "/git/matching-refs/{ref}", "contents=read")
def matching_refs(github, request, repository, ref):
    queue = {
        f"refs/heads/gh-readonly-queue/{p.base}/pr-{p.number}-{p.base_commit}": p.head_commit
        for p in repository.pulls
        if p.queued
    }
    refs = (repository.refs() | queue).items()
    found = [item for item in refs if item[0].startswith(f"refs/{ref}")]
    return Reply(200, [shapes.ref(github, repository, *item) for item in found])


@route("POST", REPOSITORY + "/git/refs", "contents=write")
def create_ref(github, request, repository):
    if request.json["ref"] in repository.refs():
        raise Refusal(422, "Reference already exists")
    if not repository.refs():
        raise Refusal(409, "Git Repository is empty.")
    return Reply(201, _set_ref(github, request, repository, request.json["ref"], None))


@route("PATCH", REPOSITORY + "/git/refs/{ref}", "contents=write")
def update_ref(github, request, repository, ref):
    if not (old := repository.refs().get(f"refs/{ref}")):
        raise Refusal(422, "Reference does not exist")
    return Reply(200, _set_ref(github, request, repository, f"refs/{ref}", old))


def _set_ref(github, request, repository, name, old):
    new = request.json["sha"]
    if repository.try_git("cat-file", "-e", new) is None:
        raise Refusal(422, "Object does not exist")
    if old and not request.json.get("force") and not repository.contains(new, old):
        raise Refusal(422, "Update is not a fast forward")
    if workflow_refusal(repository, request.token, old, new):
        raise Refusal(404, "Not Found")
    if reason := protection_refusal(repository, name, old, new):
        raise Refusal(422, reason)
    if repository.try_git("update-ref", name, new, old or "") is None:
        raise Refusal(422, "Reference update failed")
    repository.settle()
    return shapes.ref(github, repository, name, new)
