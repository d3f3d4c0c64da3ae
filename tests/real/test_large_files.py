from base64 import b64encode
from hashlib import sha256

import pytest

from tests.support.cli import invoke
from tests.support.gitea_server import ADMINISTRATOR
from tests.support.needs import need_program
from tests.support.repos import Repo, run_git

pytestmark = pytest.mark.real

ATTRIBUTES = {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"}


def place_of(hosted, content):
    name = sha256(content).hexdigest()
    return hosted.repo.path / "lfs/objects" / name[:2] / name[2:4] / name


def pointer(content, stored_in=None):
    if stored_in:
        place_of(stored_in, content).parent.mkdir(parents=True)
        place_of(stored_in, content).write_bytes(content)
    version = "version https://git-lfs.github.com/spec/v1"
    return f"{version}\noid sha256:{sha256(content).hexdigest()}\nsize {len(content)}\n"


@pytest.fixture
def lfs_scene(plain_scene):
    need_program("git-lfs")
    return plain_scene


@pytest.mark.parametrize("attributes", [ATTRIBUTES, {}])
@pytest.mark.parametrize("method", ["merge", "rebase"])
def test_an_object_is_copied_although_the_tip_names_no_lfs(lfs_scene, method, attributes):
    upstream = lfs_scene.upstream
    upstream.commit("Add", attributes | {"old.bin": pointer(b"old", upstream)})
    upstream.commit("Leave LFS", {".gitattributes": None, "old.bin": None, "new": "1"})
    lfs_scene.sync("--method", method, expect="synced")
    assert place_of(lfs_scene.fork, b"old").read_bytes() == b"old"


def test_a_file_that_only_looks_like_a_pointer_stops_nothing(lfs_scene):
    lfs_scene.upstream.commit("Document the format", {"example.txt": pointer(b"example")})
    lfs_scene.sync(expect="synced")


def test_a_lost_object_is_named_and_stops_only_what_needs_it(lfs_scene):
    upstream, fork = lfs_scene.upstream, lfs_scene.fork
    upstream.repo.git("tag", "v1", upstream.commit("Use LFS", ATTRIBUTES))
    upstream.commit("Add a sample", {"data/lost.bin": pointer(b"lost")})
    files = {"data/lost.bin": None, "good.bin": pointer(b"good", upstream)}
    upstream.repo.git("tag", "v2", upstream.commit("Replace it", files))
    assert "data/lost.bin" in lfs_scene.sync_writing_nothing(expect="held")["reason"]

    (warning,) = lfs_scene.sync("--method", "squash", "--tags", "v*", expect="synced")["warnings"]
    assert ("data/lost.bin" in warning, set(fork.repo.refs("refs/tags"))) == (
        True,
        {"refs/tags/v1"},
    )
    assert place_of(fork, b"good").exists()

    pointer(b"lost", fork)
    lfs_scene.sync("--method", "squash", "--tags", "v*", expect="synced")
    assert "refs/tags/v2" in fork.repo.refs()


def test_a_new_branch_needs_only_the_objects_at_its_tip(lfs_scene, tmp_path):
    upstream, empty = lfs_scene.upstream, Repo.create(tmp_path / "empty.git")
    upstream.commit("Add a sample", ATTRIBUTES | {"lost.bin": pointer(b"lost")})
    fill = ("sync", str(empty.path), "--upstream", upstream.name)
    assert (invoke(*fill).exit_code, empty.refs()) == (3, {})

    tip = upstream.commit("Replace it", {"lost.bin": None, "good.bin": pointer(b"good", upstream)})
    ran = invoke(*fill)
    assert (ran.exit_code, "lost.bin" in ran.output, empty.tip()) == (0, True, tip)
    assert list((empty.path / "lfs/objects").rglob(sha256(b"good").hexdigest()))

    lfs_scene.fork.commit("Our patch", {"ours": "1"})
    made = lfs_scene.sync("--branch", "new", "--from", "main", expect="synced")
    assert place_of(lfs_scene.fork, b"good").exists()
    assert "lost.bin" in made["warnings"][0]


def test_a_replay_does_not_ask_upstream_for_the_forks_own_objects(lfs_scene):
    lfs_scene.fork.commit("Our weights", ATTRIBUTES | {"own.bin": pointer(b"own")})
    lfs_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    assert "LFS" not in str(lfs_scene.sync("--method", "replay", expect="synced")["actions"])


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

    upstream.commit("Add what was never uploaded", {"lost.bin": pointer(b"lost")})
    ran = invoke("sync", fork_url, "--upstream", upstream_url)
    assert (ran.exit_code, "lost.bin" in ran.stdout) == (3, True), ran.stdout
