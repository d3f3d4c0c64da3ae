"""GitHub's events, cut down to the fields that mirrorbot reads. Each is (event, payload)."""

import zlib


def _repository(name, host="github.com"):
    return {
        "id": zlib.crc32(name.encode()),
        "full_name": name,
        "html_url": f"https://{host}/{name}",
        "ssh_url": f"git@{host}:{name}.git",
        "default_branch": "main",
    }


def _event(event, name, sender="User", host="github.com", **fields):
    return event, {"repository": _repository(name, host), "sender": {"type": sender}, **fields}


def push(name, ref="refs/heads/main", *, after="a" * 40, modified=(), forced=False, **options):
    commits = [{"added": [], "modified": list(modified), "removed": []}]
    return _event("push", name, ref=ref, after=after, forced=forced, commits=commits, **options)


def check_suite(name, branch, action="completed"):
    return _event("check_suite", name, action=action, check_suite={"head_branch": branch})


def check_run(name, branch, action="completed"):
    run = {"check_suite": {"head_branch": branch}}
    return _event("check_run", name, action=action, check_run=run)


def status(name, *branches, state="success"):
    return _event("status", name, state=state, branches=[{"name": each} for each in branches])


def pull_request(name, action, branch="mirrorbot/main", *, source=None, **options):
    head = {"ref": branch, "repo": {"id": _repository(source or name)["id"]}}
    event = "pull_request_review" if action == "submitted" else "pull_request"
    return _event(event, name, action=action, pull_request={"head": head}, **options)


def repository(name, action):
    return _event("repository", name, action=action)


def installation(action, event="installation"):
    return event, {"action": action, "installation": {"account": {"login": "acme"}}}
