"""Syncs of real histories."""

import json

import pytest

from tests.support.cli import invoke
from tests.support.scene import PROPOSAL

pytestmark = pytest.mark.real


def hosted_at(host, name, source, revision):
    hosted = host.create(name)
    hosted.push(source, revision)
    return hosted


def sync(fork, upstream, *flags):
    ran = invoke("sync", fork.name, "--upstream", upstream.name, "--json", *flags)
    (result,) = json.loads(ran.stdout)["results"]
    return result


@pytest.mark.parametrize("kind", ["github", "plain"])
def test_a_tensorflow_release_is_proposed_landed_and_then_left_alone(kind, request, history):
    host, tensorflow = request.getfixturevalue(kind), history("tensorflow")
    upstream = hosted_at(host, "tensorflow/tensorflow", tensorflow, "v1.8.0")
    fork = hosted_at(host, "acme/tensorflow", tensorflow, "v1.7.0")
    patch = fork.commit("Our patch", {"acme/patch.txt": "1"})

    result = sync(fork, upstream)
    assert (result["outcome"], result["new_commits"]) == ("proposed", 1644)
    assert fork.repo.git("log", "-1", "--format=%P", PROPOSAL).split() == [patch, upstream.tip()]
    if host.has_forge:
        (pull,) = fork.pulls()
        assert pull.title.startswith("[mirrorbot] main from tensorflow:main (")
        assert len(pull.body) <= 65_536
        assert all(word in pull.body for word in ("XLA", "tf.data", "/commit/"))

    assert sync(fork, upstream, "--method", "merge")["outcome"] == "synced"
    assert upstream.repo.commits("main") | {patch} <= fork.repo.commits("main")
    assert [pull.state for pull in fork.pulls()] == ["merged"] * host.has_forge

    writes = host.writes()
    assert sync(fork, upstream, "--method", "merge")["outcome"] == "up-to-date"
    assert host.writes() == writes


def test_a_vendors_jax_conflicts_and_syncs_as_far_as_is_clean(github, history):
    jax = history("jax")
    upstream = hosted_at(github, "jax-ml/jax", jax, "jax-v0.8.1")
    fork = hosted_at(github, "acme/jax", jax, "vendor-v0.8.0")

    result = sync(fork, upstream, "--method", "merge")
    assert (result["outcome"], result["new_commits"]) == ("conflict", 687)
    assert len(result["conflicts"]) == 14
    assert all(each["upstream_commits"] and each["fork_commits"] for each in result["conflicts"])
    assert result["last_clean_commit"].startswith("14ba914ac6")
    assert all(each["path"] in fork.pulls()[0].body for each in result["conflicts"])

    partial = sync(fork, upstream, "--method", "merge", "--to", "last-clean", "--no-pull-request")
    assert (partial["outcome"], partial["upstream_commit"]) == (
        "synced",
        result["last_clean_commit"],
    )


@pytest.mark.parametrize("method", ["squash", "rebase", "replay"])
def test_ten_syncs_in_a_row_neither_repeat_nor_conflict(plain, history, method):
    abseil = history("abseil")
    upstream = hosted_at(plain, "abseil/abseil", abseil, "main~100")
    fork = plain.fork(upstream)
    fork.commit("Our patch", {"acme/patch.txt": "1"})
    for back in range(90, -1, -10):
        had = upstream.repo.commits("main")
        upstream.push(abseil, f"main~{back}")
        result = sync(fork, upstream, "--method", method)
        assert result["outcome"] == "synced"
        assert result["new_commits"] == len(upstream.repo.commits("main") - had)
    differing = fork.repo.git("diff", "--name-only", upstream.tip(), "main").split()
    assert set(differing) - {".mirrorbot/main"} == {"acme/patch.txt"}
