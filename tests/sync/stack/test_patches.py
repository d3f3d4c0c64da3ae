"""`mirrorbot patches`."""

import json

import pytest

from tests.support.cli import invoke
from tests.support.repos import EPOCH
from tests.support.scene import edited

pytestmark = pytest.mark.thorough


def patches(scene, *flags):
    ran = invoke("patches", scene.fork.name, "--upstream", scene.upstream.name, *flags)
    assert ran.exit_code == 0, ran.output
    return json.loads(ran.stdout) if "--json" in flags else ran.stdout


def statuses(scene):
    listed = patches(scene, "--json")["patches"]
    return {patch["title"]: (patch["status"], patch["conflicts"]) for patch in listed}


def test_each_patch_is_listed_with_its_standing(plain_scene):
    fork, upstream = plain_scene.fork, plain_scene.upstream
    fork.commit("Ours alone", {"ours": "1\n"})
    fork.commit("Sent upstream", {"sent": "1\n"})
    fork.commit("Reworked upstream", {"code.txt": edited(l1="draft")}, when=EPOCH)
    fork.commit("Clashing", {"code.txt": edited(l1="draft", l10="ours")})
    fork.commit("Backed out upstream", {"gone": "1\n"})
    fork.commit("A mistake", {"mistake": "1\n"})
    fork.commit("Never mind", {"mistake": None})
    upstream.commit("Take something", {"sent": "1\n", "more": "1\n"})
    upstream.commit("Reworked upstream", {"code.txt": edited(l1="final")}, when=EPOCH)
    upstream.commit("Theirs", {"code.txt": edited(l1="final", l10="theirs")})
    upstream.commit("Backed out upstream", {"gone": "1\n"})
    upstream.commit("Tidy up", {"gone": None})
    refs = fork.repo.refs()
    assert statuses(plain_scene) == {
        "Ours alone": ("carried", []),
        "Sent upstream": ("taken", []),
        "Reworked upstream": ("differs", ["code.txt"]),
        "Clashing": ("carried", ["code.txt"]),
        "Backed out upstream": ("carried", []),
    }
    assert "Ours alone\tTest Author\t" in patches(plain_scene)
    assert fork.repo.refs() == refs


def test_a_fork_that_merges_ends_with_what_conflicted(plain_scene):
    fork, upstream = plain_scene.fork, plain_scene.upstream
    patch = fork.commit("Ours", {"code.txt": edited(l1="ours"), "ours": "1"})
    fork.commit("Sent upstream", {"sent": "1\n"})
    upstream.commit("Take it", {"sent": "1\n"})
    theirs = upstream.commit("Theirs", {"code.txt": edited(l1="theirs")})
    plain_scene.sync("--method", "merge", expect="conflict")
    plain_scene.sync("--method", "merge", expect="conflict")
    fork.repo.git("fetch", "-q", str(upstream.repo), "main")
    fork.commit("Merge", {"code.txt": edited(l1="ours")}, parents=[fork.tip(), theirs])
    upstream.commit("More", {"more": "1"})
    assert statuses(plain_scene) == {"Ours": ("carried", []), "Sent upstream": ("taken", [])}
    assert patches(plain_scene).endswith(f"code.txt (1 sync; changed by {patch[:10]})\n")


@pytest.mark.parametrize("method", ["squash", "rebase", "replay"])
def test_what_syncs_brought_is_not_listed(plain_scene, method):
    plain_scene.fork.commit("Ours", {"ours": "1"})
    plain_scene.upstream.commit("Theirs", {"theirs": "1"})
    plain_scene.sync("--method", method, expect="synced")
    assert statuses(plain_scene) == {"Ours": ("carried", [])}
