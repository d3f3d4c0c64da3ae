"""A repository with a base, a `fork` branch and an `upstream` branch."""

import hashlib
import json

from mirrorbot.git.repository import Repository
from tests.support.cli import invoke
from tests.support.repos import Repo


def diverged(folder, base, fork, upstream):
    """Each argument maps paths to contents; None deletes."""
    repo = Repo.create(folder, "fork")
    root = repo.commit("Start", {"README": "hello\n", **base}, branch="fork")
    repo.commit("Their change", upstream, branch="upstream", parents=[root])
    repo.commit("Our change", fork, branch="fork")
    return repo


def opened(repo):
    """The repository as the merger reads it, the fork's commit and upstream's."""
    return Repository(repo.path), repo.tip("fork"), repo.tip("upstream")


def preview(repo, *flags, upstream="upstream"):
    """Each conflict by its path, after checking the exit status."""
    ran = invoke("preview", upstream, "--repo", repo, "--json", *flags)
    assert ran.stdout, ran.stderr
    conflicts = {each["path"]: each for each in json.loads(ran.stdout)["conflicts"]}
    is_left = any(trust_of(each) in (None, "suggestion") for each in conflicts.values())
    assert ran.exit_code == (3 if is_left else 0)
    return conflicts


def trust_of(conflict):
    return conflict["resolution"] and conflict["resolution"]["trust"]


def ruling(conflict):
    """The rule, its trust and the resolved file's id; None if there is no resolution."""
    resolution = conflict["resolution"]
    return resolution and (resolution["rule"], resolution["trust"], resolution["blob"])


def blob_id(content):
    content = content if isinstance(content, bytes) else content.encode()
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()
