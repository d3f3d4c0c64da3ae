"""Repositories, their refs, rules and CI results."""

from tests.fakes.github import ci_shapes, shapes
from tests.fakes.github.rules import protection_refusal, workflow_refusal
from tests.fakes.github.wire import Refusal, Reply, page_of, route

REPOSITORY = "/repos/{owner}/{repo}"


@route("GET", REPOSITORY, "metadata=read")
def get_repository(github, request, repository):
    return Reply(200, shapes.full_repository(github, repository))


@route("GET", REPOSITORY + "/branches/{branch}/protection", "administration=read")
def get_protection(github, request, repository, branch):
    protection = repository.protections.get(branch)
    if not protection or protection.ruleset:
        raise Refusal(404, "Branch not protected")
    return Reply(200, shapes.classic_protection(github.api_url + request.path, protection))


@route("GET", REPOSITORY + "/compare/{basehead}", "contents=read")
def compare(github, request, repository, basehead):
    if not (counts := repository.try_git("rev-list", "--left-right", "--count", basehead)):
        raise Refusal(404, "Not Found")
    behind, ahead = map(int, counts.split())
    return Reply(200, shapes.comparison(github, repository, ahead, behind))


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
    def shape(numbered):
        return ci_shapes.check_run(github, repository, ref, *numbered)

    newest_first = list(enumerate(repository.runs(ref), 1))[::-1]
    return page_of(github, request, newest_first, shape, "check_runs")


@route("GET", REPOSITORY + "/commits/{ref}/check-suites", "checks=read")
def list_check_suites(github, request, repository, ref):
    def shape(numbered):
        return ci_shapes.check_suite(github, repository, ref, *numbered)

    return page_of(
        github, request, list(enumerate(repository.suites(ref), 1)), shape, "check_suites"
    )


@route("GET", REPOSITORY + "/actions/runs", "actions=read")
def list_workflow_runs(github, request, repository):
    def shape(numbered):
        return ci_shapes.workflow_run(github, repository, commit, *numbered)

    commit = request.query["head_sha"]
    runs = [
        each for each in enumerate(repository.suites(commit), 1) if each[1].app == "github-actions"
    ]
    return page_of(github, request, runs, shape, "workflow_runs")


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
        lambda status: ci_shapes.status(url, *status),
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
        return ci_shapes.workflow(github.api_url + request.path, path, repository.workflow_state)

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
    if reason := protection_refusal(repository, request.token, name, old, new):
        raise Refusal(422, reason)
    if repository.try_git("update-ref", name, new, old or "") is None:
        raise Refusal(422, "Reference update failed")
    repository.settle()
    return shapes.ref(github, repository, name, new)
