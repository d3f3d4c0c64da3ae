from base64 import b64encode

import pytest

from tests.support.cli import invoke
from tests.support.gitea_server import ADMINISTRATOR
from tests.support.needs import need_program
from tests.support.repos import Repo, run_git

pytestmark = pytest.mark.real


def test_lfs_objects_reach_the_fork(plain_scene, tmp_path):
    need_program("git-lfs")

    def checkout(hosted, name):
        run_git(tmp_path, "clone", "-q", f"file://{hosted.repo}", name)
        clone = Repo(tmp_path / name)
        clone.git("lfs", "install", "--local")
        return clone

    work = checkout(plain_scene.upstream, "work")
    work.git("lfs", "track", "*.bin")
    for version in (b"first weights", b"second weights"):
        (work.path / "model.bin").write_bytes(version)
        work.git("add", "--all")
        work.git("commit", "-m", version.decode())
    work.git("push")

    assert "copy 2 Git LFS files" in plain_scene.sync(expect="synced")["actions"]
    reader = checkout(plain_scene.fork, "reader")
    reader.git("checkout", "HEAD~")
    reader.git("lfs", "pull")
    assert (reader.path / "model.bin").read_bytes() == b"first weights"


@pytest.mark.parametrize("suffix", [".git", ""])
def test_lfs_objects_travel_over_http_between_private_repositories(gitea, tmp_path, suffix):
    need_program("git-lfs")
    seed = Repo.create(tmp_path / "seed.git")
    seed.commit("Use LFS", {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"})
    upstream, fork = (
        gitea.create(f"{owner}/models", seed, private=True) for owner in ("up", "acme")
    )
    login = b64encode(f"{ADMINISTRATOR}:{gitea.server.tokens[ADMINISTRATOR]}".encode()).decode()
    header = f"http.extraHeader=Authorization: Basic {login}"

    def checkout(hosted, name):
        run_git(tmp_path, "clone", "-q", "-c", header, hosted.url, name)
        clone = Repo(tmp_path / name)
        clone.git("lfs", "install", "--local")
        return clone

    work = checkout(upstream, "work")
    (work.path / "model.bin").write_bytes(b"weights")
    work.git("add", "--all")
    work.git("commit", "-m", "Add weights")
    work.git("push")

    fork_url, upstream_url = (each.url.removesuffix(".git") + suffix for each in (fork, upstream))
    ran = invoke("sync", fork_url, "--upstream", upstream_url)
    assert ran.exit_code == 0, ran.stdout
    reader = checkout(fork, "reader")
    reader.git("lfs", "pull")
    assert (reader.path / "model.bin").read_bytes() == b"weights"
