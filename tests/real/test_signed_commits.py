"""The bot's signatures against a real Gitea's protection."""

import subprocess
import tempfile

import pytest

from tests.support.gitea_host import GiteaHost
from tests.support.gitea_server import BOT, GiteaServer
from tests.support.needs import need_program
from tests.support.scene import PROPOSAL, Scene

pytestmark = pytest.mark.real

ADDRESS = f"{BOT}@example.invalid"
SIGNING = {"committer": f"Sync Bot <{ADDRESS}>", "signing_key": ADDRESS, "signoff": True}


@pytest.fixture(scope="module")
def public_key():
    gpg = [need_program("gpg"), "--batch"]
    # The agent's socket needs a short path.
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        patch.setenv("GNUPGHOME", home)
        creation = ["--passphrase", "", "--quick-generate-key", ADDRESS, "ed25519", "sign"]
        subprocess.run([*gpg, *creation], check=True, capture_output=True)
        yield subprocess.check_output([*gpg, "--armor", "--export"], text=True)
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], check=True)


@pytest.fixture(scope="module", params=["with a key", "without a key"])
def server(request, public_key):
    with GiteaServer(signs=request.param == "with a key") as server:
        server.call("POST", "/user/gpg_keys", {"armored_public_key": public_key}, user=BOT)
        yield server, request.param == "with a key"


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_only_signed_proposals_land(server, tmp_path, monkeypatch, method):
    server, has_key = server
    host = GiteaHost(server, tmp_path / "host")
    for name, value in host.environment.items():
        monkeypatch.setenv(name, value)
    scene = Scene(host, tmp_path)
    scene.fork.commit("Our patch", {"ours.txt": "1"})
    # A merge brings upstream's own commits, which the rule wants signed too.
    clone = scene.upstream.repo.clone(tmp_path / "work.git")
    tree = clone.commit("Unsigned", {"parser.txt": "1"}) + "^{tree}"
    signer = ("-c", f"user.signingKey={ADDRESS}", "commit-tree", *["-S"] * (method == "merge"))
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_EMAIL", ADDRESS)
        scene.upstream.push(clone, clone.git(*signer, "-p", scene.root, "-m", "Add it", tree))
    scene.fork.protect("main", checks=["build"], signed=True, enable_push=not has_key)

    if not has_key or method != "squash":  # A server that signs makes an unsigned squash good.
        scene.configure(method=method)
        scene.fork.set_status(scene.sync(expect="waiting")["proposal_commit"], "build", "success")
        assert "requires signed commits" in scene.sync(expect="held")["reason"]

    scene.configure(method=method, **SIGNING)
    head = scene.sync(expect="waiting")["proposal_commit"]
    scene.wipe_disk()
    scene.sync_writing_nothing(expect="waiting")
    scene.fork.set_status(scene.fork.tip(PROPOSAL), "build", "success")
    assert scene.sync(expect="synced")["after"] == head
    landed = scene.fork.call("GET", f"/git/commits/{head}").json()["commit"]
    assert landed["verification"]["verified"]
    assert f"Signed-off-by: Sync Bot <{ADDRESS}>" in landed["message"]
