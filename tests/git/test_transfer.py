import os

import pytest

from mirrorbot.git.cache import open_cache
from mirrorbot.git.listing import from_packet_trace
from mirrorbot.git.remote import Remote
from mirrorbot.git.transfer import Transport
from tests.support.cli import invoke
from tests.support.repos import Repo, run_git


def listing_of(url, tmp_path):
    with open_cache(tmp_path / "cache.git") as cache:
        return Transport(cache, Remote(url), "upstream").list_refs()


def test_a_listing_takes_two_requests_and_leaves_pull_requests_on_the_server(
    github_scene, tmp_path
):
    upstream, fake = github_scene.upstream, github_scene.host.fake
    for name in ("tags/é1", "heads/a\u00a0b", os.fsdecode(b"heads/\xff7"), "mirrorbot/synced/main"):
        upstream.repo.git("update-ref", f"refs/{name}", github_scene.root)
    upstream.repo.git("tag", "-am", "Annotated", "v1")
    expected = listing_of(str(upstream.repo), tmp_path)
    fake.requests.clear()
    assert listing_of(upstream.url, tmp_path) == expected
    assert (len(expected.refs), expected.default_branch) == (6, "main")
    _, asking = fake.requests
    prefixes = {part.split()[0] for part in asking.content.split(b"ref-prefix ")[1:]}
    assert prefixes == {b"HEAD", b"refs/heads/", b"refs/tags/", b"refs/mirrorbot/"}


def test_a_server_of_the_old_protocol_is_listed_too(plain_scene, tmp_path, monkeypatch):
    (tmp_path / "ssh").write_text('for last; do :; done; exec env -u GIT_PROTOCOL sh -c "$last"')
    monkeypatch.setenv("GIT_SSH_COMMAND", f"sh {tmp_path / 'ssh'}")
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    repo = plain_scene.upstream.repo
    repo.git("tag", "-am", "Annotated", "v1")
    assert listing_of(f"git@127.0.0.1:{repo}", tmp_path) == listing_of(str(repo), tmp_path)


def test_a_trace_that_breaks_off_is_no_listing():
    packets = ["version 2", "0000", f"{'a' * 40} refs/heads/main", "0000"]
    lines = [f"packet:        fetch< {packet}\n" for packet in packets]
    assert from_packet_trace("".join(lines)).refs == {"refs/heads/main": "a" * 40}
    assert [from_packet_trace("".join(lines[:end])) for end in range(4)] == [None] * 4


@pytest.mark.thorough
@pytest.mark.parametrize("form", ["file://{}", "{}.bundle"])
def test_sha256_repositories_sync_and_do_not_mix_with_sha1(tmp_path, form):
    run_git(tmp_path, "init", "-q", "--bare", "-b", "main", "--object-format=sha256", "up")
    upstream = Repo(tmp_path / "up")
    upstream.commit("Start", {"a": "1"})
    fork = upstream.clone(tmp_path / "fork.git")
    fork.commit("Our patch", {"own": "1"})
    upstream.commit("Add a parser", {"parser": "1"})
    upstream.git("bundle", "create", f"{upstream}.bundle", "--all")
    address = form.format(upstream)
    ran = invoke("sync", f"file://{fork}", "--upstream", address, "--method", "squash")
    assert fork.files() == {"a", "own", "parser", ".mirrorbot/main"}, ran.stdout
    assert "Add a parser" in invoke("changelog", "main~1..main", "--repo", address).stdout
    ran = invoke("sync", Repo.create(tmp_path / "sha1.git"), "--upstream", address)
    assert (ran.exit_code, "object format" in ran.stdout) == (1, True), ran.stdout
    run_git(tmp_path, "init", "-q", "--bare", "-b", "main", "--object-format=sha256", "empty")
    ran = invoke("sync", tmp_path / "empty", "--upstream", address)
    assert Repo(tmp_path / "empty").tip() == upstream.tip(), ran.stdout
