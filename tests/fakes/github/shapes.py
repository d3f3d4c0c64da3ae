"""The JSON that GitHub gives for each thing, with every field that its description requires."""

from urllib.parse import quote

from tests.fakes.github.merging import mergeable_state

MOMENT = "2024-01-01T00:00:00Z"
DATES = {"created_at": MOMENT, "updated_at": MOMENT}
_USER_LINKS = """avatar events followers following gists organizations received_events repos
    starred subscriptions"""
_REPOSITORY_LINKS = """archive assignees blobs branches collaborators comments commits compare
    contents contributors deployments downloads events forks git_commits git_refs git_tags hooks
    issue_comment issue_events issues keys labels languages merges milestones notifications pulls
    releases stargazers statuses subscribers subscription tags teams trees git ssh svn"""
_REPOSITORY_COUNTS = """forks forks_count open_issues open_issues_count size stargazers_count
    watchers watchers_count"""
_REPOSITORY_FLAGS = "disabled has_issues has_projects has_wiki has_pages has_downloads"
_PULL_LINKS = "comments commits statuses issue review_comments review_comment"


def links(url, names):
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def all_of(names, value):
    return dict.fromkeys(names.split(), value)


def identity(kind, number):
    return {"id": number, "node_id": f"{kind}_{number}"}


def api_url(github, repository):
    return f"{github.api_url}/repos/{repository.full_name}"


def user(github, login):
    url = f"{github.api_url}/users/{login}"
    return {
        **identity("U", sum(login.encode())),
        **links(url, _USER_LINKS),
        "login": login,
        "url": url,
        "html_url": f"{github.url}/{login}",
        "gravatar_id": "",
        "type": "User",
        "site_admin": False,
    }


def listed_repository(github, repository):
    """As in lists, which leave out `parent`."""
    url, page = api_url(github, repository), f"{github.url}/{repository.full_name}"
    return {
        **identity("R", repository.id),
        **links(url, _REPOSITORY_LINKS),
        **all_of(_REPOSITORY_COUNTS, 0),
        **all_of(_REPOSITORY_FLAGS, False),
        **all_of("description homepage language license mirror_url", None),
        **DATES,
        "pushed_at": MOMENT,
        "name": repository.full_name.partition("/")[2],
        "full_name": repository.full_name,
        "owner": user(github, repository.owner),
        "url": url,
        "html_url": page,
        "clone_url": f"{page}.git",
        "default_branch": repository.default_branch,
        "fork": repository.parent is not None,
        "private": repository.private,
        "archived": repository.archived,
        "has_pull_requests": repository.has_pull_requests,
    }


def full_repository(github, repository):
    data = listed_repository(github, repository)
    data |= {"has_discussions": False, "network_count": 0, "subscribers_count": 0}
    if repository.parent:
        data["parent"] = listed_repository(github, repository.parent)
        data["source"] = listed_repository(github, repository.root)
    return data


def labels(github, repository, pull):
    return [
        {
            **identity("LA", index),
            **all_of("archived_at archived_by", None),
            "name": name,
            "url": f"{api_url(github, repository)}/labels/{quote(name)}",
            "description": "",
            "color": "ededed",
            "default": False,
        }
        for index, name in enumerate(pull.labels, 1)
    ]


def _conversation(github, repository, pull):
    """What a pull request and its issue have in common."""
    url = f"{api_url(github, repository)}/pulls/{pull.number}"
    return {
        "id": pull.number,
        "node_id": f"PR_{repository.id}_{pull.number}",
        **DATES,
        **all_of("assignee milestone", None),
        "number": pull.number,
        "url": url,
        "comments_url": f"{url}/comments",
        "html_url": f"{github.url}/{repository.full_name}/pull/{pull.number}",
        "state": "open" if pull.state == "open" else "closed",
        "closed_at": None if pull.state == "open" else MOMENT,
        "title": pull.title,
        "body": pull.body or None,
        "locked": pull.locked,
        "draft": pull.draft,
        "user": user(github, pull.author),
        "author_association": "COLLABORATOR",
        "labels": labels(github, repository, pull),
        "assignees": [user(github, login) for login in pull.assignees],
    }


def issue(github, repository, pull):
    data = _conversation(github, repository, pull)
    return data | links(data["url"], "events labels repository") | {"comments": 0}


def listed_pull(github, repository, pull):
    """As in lists, which leave out `merged` and `mergeable`."""

    def side(holder, branch, commit):
        return {
            "label": f"{holder.owner}:{branch}",
            "ref": branch,
            "sha": commit,
            "user": user(github, holder.owner),
            "repo": listed_repository(github, holder),
        }

    data = _conversation(github, repository, pull)
    return data | {
        **links(data["url"], f"{_PULL_LINKS} diff patch"),
        "_links": all_of(f"{_PULL_LINKS} html self", {"href": data["url"]}),
        "head": side(pull.source, pull.head, pull.head_commit),
        "base": side(repository, pull.base, pull.base_commit),
        "merged_at": MOMENT if pull.state == "merged" else None,
        # Before the merge, GitHub shows a trial commit that is on no branch.
        "merge_commit_sha": pull.merge_commit or "f" * 40,
        "auto_merge": None,
    }


def full_pull(github, repository, pull, *, computed=True):
    state = mergeable_state(repository, pull) if computed else "unknown"
    return listed_pull(github, repository, pull) | {
        **all_of("additions deletions changed_files comments review_comments commits", 0),
        "merged": pull.state == "merged",
        "merged_by": None,
        "mergeable": None if state == "unknown" else state != "dirty",
        "mergeable_state": state,
        "maintainer_can_modify": False,
    }


def ref(github, repository, name, commit):
    url = f"{api_url(github, repository)}/git"
    target = {"type": "commit", "sha": commit, "url": f"{url}/commits/{commit}"}
    return {"ref": name, "node_id": f"REF_{name}", "url": f"{url}/{quote(name)}", "object": target}


def branch(github, repository, name):
    tip, url = repository.tip(name), f"{api_url(github, repository)}/branches/{quote(name)}"
    protection = repository.protections.get(name)
    classic = protection is not None and not protection.ruleset
    contexts = list(protection.checks) if classic else []
    people = all_of("author committer", None)
    details = {"comment_count": 0, "message": "", "tree": {"sha": tip, "url": url}, "url": url}
    return {
        "name": name,
        "commit": {
            **all_of("url html_url comments_url", url),
            **all_of("author committer", user(github, "maintainer")),
            "sha": tip,
            "node_id": f"C_{tip}",
            "commit": people | details,
            "parents": [],
        },
        "_links": all_of("html self", url),
        "protected": protection is not None,
        "protection_url": f"{url}/protection",
        "protection": {
            "enabled": classic,
            "required_status_checks": {
                "enforcement_level": "everyone" if contexts else "off",
                "contexts": contexts,
                "checks": [{"context": context, "app_id": None} for context in contexts],
            },
        },
    }


def classic_protection(url, protection):
    data = {"url": url}
    if protection.checks:
        data["required_status_checks"] = {
            "strict": protection.strict,
            "contexts": list(protection.checks),
            "checks": [{"context": context, "app_id": None} for context in protection.checks],
        }
    if protection.reviews:
        data["required_pull_request_reviews"] = {
            **all_of("dismiss_stale_reviews require_code_owner_reviews", False),
            "required_approving_review_count": protection.reviews,
        }
    return data


def comparison(github, repository, ahead, behind):
    """Without its commits, as on a page past the last."""
    tip = branch(github, repository, repository.default_branch)["commit"]
    states = {(0, 0): "identical", (1, 0): "ahead", (0, 1): "behind", (1, 1): "diverged"}
    return {
        **all_of("url html_url permalink_url diff_url patch_url", tip["url"]),
        **all_of("base_commit merge_base_commit", tip),
        "status": states[ahead > 0, behind > 0],
        "ahead_by": ahead,
        "behind_by": behind,
        "total_commits": ahead,
        "commits": [],
    }


def rules(protection):
    parameters = {
        "non_fast_forward": not protection.force_pushes,
        "required_linear_history": protection.linear,
        "required_signatures": protection.signed,
        "required_status_checks": protection.checks
        and {
            "required_status_checks": [{"context": name} for name in protection.checks],
            "strict_required_status_checks_policy": protection.strict,
        },
        "pull_request": protection.reviews
        and {
            **all_of("dismiss_stale_reviews_on_push require_code_owner_review", False),
            **all_of("require_last_push_approval required_review_thread_resolution", False),
            "required_approving_review_count": protection.reviews,
        },
        "merge_queue": protection.queue
        and {
            **all_of("max_entries_to_build max_entries_to_merge min_entries_to_merge", 1),
            **all_of("check_response_timeout_minutes min_entries_to_merge_wait_minutes", 5),
            "grouping_strategy": "ALLGREEN",
            "merge_method": protection.queue,
        },
    }
    return [
        {"type": kind, "ruleset_id": 1} | ({} if value is True else {"parameters": value})
        for kind, value in parameters.items()
        if value
    ]


def review(github, url, review):
    return {
        **identity("PRR", 1),
        **all_of("html_url pull_request_url", url),
        "_links": all_of("html pull_request", {"href": url}),
        "user": user(github, review.login),
        "state": review.state,
        "body": "",
        "commit_id": review.commit,
    }
