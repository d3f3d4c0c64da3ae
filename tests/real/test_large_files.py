import pytest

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
