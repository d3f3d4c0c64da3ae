"""The JSON that GitHub gives for checks, statuses and workflows."""

import time

from tests.fakes.github.shapes import (
    DATES,
    MOMENT,
    all_of,
    identity,
    links,
    listed_repository,
    user,
)

_UNFINISHED = ("queued", "in_progress", "waiting", "requested", "pending")


def _time(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _progress(result):
    if result in _UNFINISHED:
        return {"status": result, "conclusion": None}
    return {"status": "completed", "conclusion": result}


def _app(github, slug):
    return {
        **identity("A", sum(slug.encode())),
        **all_of("slug name description", slug),
        **all_of("external_url html_url", f"{github.api_url}/apps/{slug}"),
        **DATES,
        "owner": user(github, "github"),
        "permissions": {},
        "events": [],
    }


def _head_commit(commit):
    return {
        **all_of("id tree_id message", commit),
        **all_of("author committer", {"name": "Test Author", "email": "author@example.com"}),
        "timestamp": MOMENT,
    }


def check_suite(github, repository, commit, number, suite):
    return {
        **identity("CS", number),
        **all_of("head_branch url before after updated_at", None),
        **_progress(suite.result),
        "created_at": _time(time.time() - suite.age),
        "head_sha": commit,
        "pull_requests": [],
        "latest_check_runs_count": sum(run.suite == number for run in repository.runs(commit)),
        "check_runs_url": github.api_url,
        "repository": listed_repository(github, repository),
        "head_commit": _head_commit(commit),
        "app": _app(github, suite.app),
    }


def check_run(github, repository, commit, number, run):
    suites, progress = repository.suites(commit), _progress(run.result)
    started, ended = (_time(60 * minute) for minute in run.minutes or (2 * number, 2 * number + 1))
    return {
        **identity("CR", number),
        **all_of("html_url details_url external_id", None),
        **progress,
        "name": run.name,
        "head_sha": commit,
        "url": github.api_url,
        "started_at": started,
        "completed_at": ended if progress["conclusion"] else None,
        "check_suite": {"id": run.suite},
        "app": _app(github, suites[run.suite - 1].app if suites else "github-actions"),
        "output": {
            **all_of("title summary text", None),
            "annotations_count": 0,
            "annotations_url": github.api_url,
        },
        "pull_requests": [],
    }


def workflow_run(github, repository, commit, number, suite):
    names = "html jobs logs check_suite artifacts cancel rerun workflow"
    return {
        **identity("WFR", number),
        **links(github.api_url, names),
        **all_of("repository head_repository", listed_repository(github, repository)),
        **_progress(suite.result),
        **DATES,
        "url": github.api_url,
        "check_suite_id": number,
        "run_number": number,
        "workflow_id": sum(suite.workflow.encode()),
        "path": f".github/workflows/{suite.workflow}",
        "display_title": suite.workflow,
        "event": suite.event,
        "head_branch": None,
        "head_sha": commit,
        "head_commit": _head_commit(commit),
        "pull_requests": [],
    }


def status(url, context, state):
    unset = all_of("description target_url avatar_url", None)
    return {**identity("SC", 1), **DATES, **unset, "context": context, "state": state, "url": url}


def workflow(url, path, state):
    urls = all_of("url html_url badge_url", url)
    return {**identity("W", 1), **DATES, **urls, "name": path, "path": path, "state": state}
