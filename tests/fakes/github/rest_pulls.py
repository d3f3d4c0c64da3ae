"""Pull requests, and the issue endpoints that label, assign and lock them."""

from tests.fakes.github import shapes
from tests.fakes.github.merging import check_merge, merge
from tests.fakes.github.state import Protection, Pull, Review
from tests.fakes.github.wire import Refusal, Reply, invalid, page_of, route

PULLS = "/repos/{owner}/{repo}/pulls"
PULL = PULLS + "/{pull_number}"
ISSUE = "/repos/{owner}/{repo}/issues/{issue_number}"
LONGEST = {"title": 256, "body": 65536, "name": 50}


def _pull(repository, number):
    if not 0 < int(number) <= len(repository.pulls):
        raise Refusal(404, "Not Found")
    return repository.pulls[int(number) - 1]


def _check_lengths(resource, fields):
    for name, longest in LONGEST.items():
        if len(fields.get(name) or "") > longest:
            raise invalid(resource, f"{name} is too long (maximum is {longest} characters)")


@route("GET", PULLS, "pull_requests=read")
def list_pulls(github, request, repository):
    if not repository.has_pull_requests:
        raise Refusal(404, "Not Found")
    state = request.query.get("state", "open")
    # GitHub ignores a `head` that lacks its owner.
    head = request.query.get("head", "").lower()
    pulls = [
        pull
        for pull in reversed(repository.pulls)
        if state in ("all", "open" if pull.state == "open" else "closed")
        and request.query.get("base", pull.base) == pull.base
        and (":" not in head or head == f"{pull.source.owner}:{pull.head}".lower())
    ]
    return page_of(github, request, pulls, lambda p: shapes.listed_pull(github, repository, p))


@route("POST", PULLS, "pull_requests=write")
def open_pull(github, request, repository):
    fields = request.json
    _check_lengths("Issue", fields)
    owner, _, head = fields["head"].rpartition(":")
    network = (other for other in github.repositories.values() if other.root is repository.root)
    source = next((other for other in network if other.owner == owner), repository)
    base = fields["base"]
    tips = {"base": repository.tip(base), "head": source.tip(head)}
    for name, tip in tips.items():
        if not tip:
            error = {"resource": "PullRequest", "field": name, "code": "invalid"}
            raise Refusal(422, "Validation Failed", errors=[error])
    if source is not repository and fields.get("maintainer_can_modify", True):
        raise invalid("PullRequest", "Fork collab can't be granted by someone without permission")
    if any(
        (pull.source, pull.head, pull.base, pull.state) == (source, head, base, "open")
        for pull in repository.pulls
    ):
        raise invalid("PullRequest", f"A pull request already exists for {source.owner}:{head}.")
    common = repository.try_git("merge-base", *tips.values())
    if not common:
        raise invalid("PullRequest", f"The {head} branch has no history in common with {base}")
    if common == tips["head"]:
        raise invalid("PullRequest", f"No commits between {base} and {head}")
    pull = Pull(
        number=len(repository.pulls) + 1,
        head=head,
        base=base,
        title=fields["title"],
        body=fields.get("body") or "",
        author=request.token.login,
        head_commit=tips["head"],
        base_commit=tips["base"],
        source=source,
        draft=fields.get("draft", False),
    )
    repository.pulls.append(pull)
    repository.repo.git("update-ref", f"refs/pull/{pull.number}/head", pull.head_commit)
    return Reply(201, shapes.full_pull(github, repository, pull, computed=False))


@route("GET", PULL, "pull_requests=read")
def get_pull(github, request, repository, pull_number):
    pull = _pull(repository, pull_number)
    data = shapes.full_pull(github, repository, pull)
    pull.computing = max(pull.computing - 1, 0)
    return Reply(200, data)


@route("PATCH", PULL, "pull_requests=write")
def edit_pull(github, request, repository, pull_number):
    pull, fields = _pull(repository, pull_number), request.json
    _check_lengths("Issue", fields)
    if "state" in fields and pull.state == "merged":
        raise invalid("PullRequest", "state cannot be changed. The pull request has been merged.")
    for name in fields.keys() & {"title", "body", "state"}:
        setattr(pull, name, fields[name])
    return Reply(200, shapes.full_pull(github, repository, pull, computed=False))


@route("PUT", PULL + "/merge", "contents=write")
def merge_pull(github, request, repository, pull_number):
    pull, fields = _pull(repository, pull_number), request.json or {}
    method = fields.get("merge_method", "merge")
    check_merge(repository, pull, request.token, method, fields.get("sha"))
    if repository.protections.get(pull.base, Protection()).queue:
        raise Refusal(
            405, "Repository rule violations found\n\nChanges must be made through the merge queue"
        )
    tip = merge(repository, pull, method, fields.get("commit_title"), fields.get("commit_message"))
    return Reply(200, {"sha": tip, "merged": True, "message": "Pull Request successfully merged"})


@route("PUT", PULL + "/merge-async", "contents=write")
def enqueue_pull(github, request, repository, pull_number):
    if not github.has_merge_async:
        raise Refusal(404, "Not Found")
    pull = _pull(repository, pull_number)
    queue = repository.protections[pull.base].queue
    if pull.queued:
        return Reply(200, {"status": "enqueued", "details": {"message": "Already queued"}})
    if pull.state != "open" or pull.draft:
        return Reply(400, {"status": "failed", "details": {"message": "Not open for merging"}})
    pull.queued = request.json["sha"] == pull.head_commit
    details = {
        "message": "Merge request accepted",
        "uuid": "00000000-0000-4000-8000-000000000000",
        "merge_method": queue.lower(),
        "merge_action": "merge_queue",
        "expected_head_sha": request.json["sha"],
    }
    return Reply(202, {"status": "pending", "details": details})


@route("GET", PULL + "/reviews", "pull_requests=read")
def list_reviews(github, request, repository, pull_number):
    def shape(review):
        association = "COLLABORATOR" if review[0] in repository.collaborators else "NONE"
        data = shapes.review(github, github.api_url + request.path, Review(*review))
        return data | {"author_association": repository.associations.get(review[0], association)}

    return page_of(github, request, _pull(repository, pull_number).reviews, shape)


@route("POST", PULL + "/requested_reviewers", "pull_requests=write")
def request_reviews(github, request, repository, pull_number):
    pull = _pull(repository, pull_number)
    people, teams = request.json.get("reviewers", []), request.json.get("team_reviewers", [])
    if pull.author in people:
        raise Refusal(422, "Review cannot be requested from pull request author.")
    if set(people) - repository.collaborators or set(teams) - repository.teams:
        raise Refusal(
            422,
            "Reviews may only be requested from collaborators. One or more of the users or teams "
            f"you specified is not a collaborator of the {repository.full_name} repository.",
        )
    _extend(pull.reviewers, people + [f"{repository.owner}/{team}" for team in teams])
    return Reply(201, shapes.listed_pull(github, repository, pull))


@route("POST", ISSUE + "/labels", "pull_requests=write")
def add_labels(github, request, repository, issue_number):
    pull = _pull(repository, issue_number)
    for name in request.json["labels"]:
        _check_lengths("Label", {"name": name})
    _extend(pull.labels, request.json["labels"])
    return Reply(200, shapes.labels(github, repository, pull))


@route("DELETE", ISSUE + "/labels/{name}", "pull_requests=write")
def remove_label(github, request, repository, issue_number, name):
    pull = _pull(repository, issue_number)
    if name not in pull.labels:
        raise Refusal(404, "Label does not exist")
    pull.labels.remove(name)
    return Reply(200, shapes.labels(github, repository, pull))


@route("POST", ISSUE + "/assignees", "pull_requests=write")
def add_assignees(github, request, repository, issue_number):
    pull = _pull(repository, issue_number)
    _extend(
        pull.assignees, filter(repository.collaborators.__contains__, request.json["assignees"])
    )
    return Reply(201, shapes.issue(github, repository, pull))


@route("PUT", ISSUE + "/lock", "pull_requests=write")
def lock(github, request, repository, issue_number):
    _pull(repository, issue_number).locked = True
    return Reply(204)


def _extend(names, more):
    names[:] = dict.fromkeys([*names, *more])
