"""Git's smart HTTP protocol, served by real git behind GitHub's access rules."""

import os
import re
import subprocess
import tempfile

from tests.fakes.github.rules import ALLOW_LIST, protection_refusal, workflow_refusal
from tests.fakes.github.wire import Reply

GIT_PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")
_FLUSH = b"0000"


def serve_git(github, request, name, action):
    service = request.query.get("service", action).removeprefix("git-")
    if name.lower() in github.moved:
        target = request.target.replace(name, github.moved[name.lower()].full_name, 1)
        return Reply(301, headers={"Location": github.url + target})
    repository = github.repositories.get(name.lower())
    if refusal := _access_refusal(github, request, repository, service == "receive-pack"):
        return refusal
    with github.lock:
        folder = repository.repo.path
    if action == "info/refs":
        version_2 = service == "upload-pack" and "version=2" in request.headers.get(
            "git-protocol", ""
        )
        output = b"" if version_2 else _packet(f"# service=git-{service}\n") + _FLUSH
        output += _run(request, service, "--advertise-refs", folder)
    elif service == "upload-pack":
        output = _run(request, service, folder, content=request.content)
    else:
        with github.lock:
            output = _receive(request, repository)
    phase = "advertisement" if action == "info/refs" else "result"
    return Reply(200, output, {"Content-Type": f"application/x-git-{service}-{phase}"})


def _access_refusal(github, request, repository, is_push):
    def refuse(status, text):
        headers = {"Content-Type": "text/plain", "WWW-Authenticate": 'Basic realm="GitHub"'}
        return Reply(status, f"{text}\n".encode(), headers)

    token, is_public = request.token, repository and not repository.private
    if not token and ("authorization" in request.headers or is_push or not is_public):
        return refuse(401, "Invalid username or token.")
    if token and repository and repository.owner in github.allow_lists:
        return refuse(403, ALLOW_LIST)
    if not repository or not (is_public or token.covers(repository)):
        return refuse(404, "Repository not found.")
    if is_push and repository.archived:
        return refuse(403, "This repository was archived so it is read-only.")
    if is_push and not (token.covers(repository) and token.may("contents=write")):
        return refuse(403, f"Permission to {repository.full_name}.git denied to {token.login}.")
    return None


def _run(request, service, *arguments, content=b""):
    env = os.environ | {"GIT_PROTOCOL": request.headers.get("git-protocol", "")}
    command = ["git", service, "--stateless-rpc", *map(str, arguments)]
    return subprocess.run(command, input=content, capture_output=True, env=env).stdout


def _receive(request, repository):
    def receive_pack(content):
        output = _run(request, "receive-pack", repository.repo, content=content)
        repository.settle()
        return output

    repository.settle()
    if request.token.may("workflows=write") and not repository.protections:
        return receive_pack(request.content)
    updates, capabilities, pack = _parse_push(request.content)
    refused = _refusals(repository, request.token, updates, pack)
    if not refused:
        return receive_pack(request.content)

    # Real hooks cannot word a rejection as GitHub does, so the report is written here.
    allowed = [" ".join(update) for update in updates if update[2] not in refused]
    if allowed and "atomic" not in capabilities.split():
        allowed[0] += f"\0{capabilities}"
        receive_pack(b"".join(map(_packet, allowed)) + _FLUSH + pack)
    report, refs = _packet("unpack ok\n"), repository.refs()
    for _, new, ref in updates:
        reason = refused[ref][0] if ref in refused else "atomic transaction failed"
        done = ref not in refused and refs.get(ref) == _commit_or_none(new)
        report += _packet(f"ok {ref}\n" if done else f"ng {ref} {reason}\n")
    remarks = [_packet(f"\2{remark}\n") for _, remark in refused.values() if remark]
    return b"".join(remarks) + _packet(b"\1" + report + _FLUSH) + _FLUSH


def _refusals(repository, token, updates, pack):
    """{ref: (the reason in brackets, what the remote prints)}, judged on quarantined objects."""
    refused = {}
    with tempfile.TemporaryDirectory(dir=repository.folder) as quarantine:
        env = os.environ | {
            "GIT_OBJECT_DIRECTORY": quarantine,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(repository.repo.path / "objects"),
        }
        repository.try_git("index-pack", "--stdin", "--fix-thin", env=env, stdin=pack)
        for *commits, ref in updates:
            old, new = map(_commit_or_none, commits)
            if reason := workflow_refusal(repository, token, old, new, env):
                refused[ref] = (reason, "")
            elif reason := protection_refusal(repository, token, ref, old, new, env):
                if repository.protections[ref.removeprefix("refs/heads/")].ruleset:
                    remark = (
                        f"error: GH013: Repository rule violations found for {ref}.\n- {reason}"
                    )
                    refused[ref] = ("push declined due to repository rule violations", remark)
                else:
                    remark = f"error: GH006: Protected branch update failed for {ref}.\n- {reason}"
                    refused[ref] = ("protected branch hook declined", remark)
    return refused


def _parse_push(content):
    updates, capabilities, position = [], "", 0
    while size := int(content[position : position + 4], 16):
        line, _, offered = content[position + 4 : position + size].decode().partition("\0")
        if not line.startswith("shallow "):
            updates.append(line.split())
        capabilities, position = capabilities or offered, position + size
    return updates, capabilities, content[position + 4 :]


def _commit_or_none(commit):
    return commit if commit.strip("0") else None


def _packet(data):
    data = data if isinstance(data, bytes) else data.encode()
    return b"%04x%s" % (len(data) + 4, data)
