import os
import subprocess
import tempfile

import pytest

from mirrorbot.errors import UsageError
from mirrorbot.git.committing import Committer
from mirrorbot.git.repository import Repository
from mirrorbot.settings.load import load_config
from tests.support.cli import invoke
from tests.support.needs import need_program
from tests.support.repos import Repo

BOT = "Zoë Bot <bot@example.invalid>"
SIGNOFF = f"Signed-off-by: {BOT}"


def diverge(scene):
    """Gives the commits that exist before the bot has made any."""
    scene.fork.commit("Our patch\n\nReviewed-by: R <r@example.invalid>", {"own": "1"})
    scene.upstream.commit("Add b\n\nSigned-off-by: U <u@example.invalid>", {"b": "1"})
    return scene.fork.repo.commits() | scene.upstream.repo.commits()


def ssh_key(folder, passphrase=""):
    command = [need_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", passphrase]
    subprocess.run([*command, "-f", folder / "key"], check=True)
    (folder / "signers").write_text(f"bot@example.invalid {(folder / 'key.pub').read_text()}")


@pytest.fixture
def gpg_key(monkeypatch):
    def make(passphrase):
        options = ["--batch", "--pinentry-mode", "loopback", "--passphrase", passphrase]
        creation = ["--quick-generate-key", BOT, "ed25519", "sign"]
        subprocess.run([need_program("gpg"), *options, *creation], check=True, capture_output=True)
        subprocess.run(["gpgconf", "--reload", "gpg-agent"], check=True)

    need_program("gpgconf")
    # The agent's socket needs a short path.
    with tempfile.TemporaryDirectory() as home:
        monkeypatch.setenv("GNUPGHOME", home)
        yield make
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], check=True)


def test_a_copy_keeps_its_trailers_and_gains_the_signoff(plain_scene):
    diverge(plain_scene)
    plain_scene.configure(method="rebase", committer=BOT, signoff=True)
    plain_scene.sync(expect="synced")
    layout = "--format=%an|%cn <%ce>|%(trailers:key=Signed-off-by,separator=|)"
    assert plain_scene.fork.repo.git("log", "-2", layout, "main").splitlines() == [
        f"Zoë Bot|{BOT}|{SIGNOFF}",
        f"Test Author|{BOT}|Signed-off-by: U <u@example.invalid>|{SIGNOFF}",
    ]


def test_a_message_for_a_forge_stays_one_block_of_trailers(tmp_path):
    committer = Committer(Repository(tmp_path), BOT, signoff=True)
    assert committer.with_trailers("Mirrorbot-Upstream: 1") == f"Mirrorbot-Upstream: 1\n{SIGNOFF}\n"


@pytest.mark.parametrize("signed", [False, pytest.param(True, marks=pytest.mark.real)])
def test_a_copy_keeps_its_author_and_encoding(tmp_path, signed):
    repo = Repo.create(tmp_path / "repo.git")
    root, cache = repo.commit("Start"), Repository(repo.path)
    author = "André <a@example.invalid> 5 +0530".encode("latin-1")
    headers = {b"author": author, b"committer": author, b"encoding": b"ISO-8859-1"}
    tree = cache.commit(root).tree
    original = cache.write_raw_commit(tree, [], headers, "Café\n".encode("latin-1"))
    if signed:
        ssh_key(tmp_path)
    key = str(tmp_path / "key") if signed else None
    copy = Committer(cache, BOT, True, key).copy(original, tree, root)
    assert repo.git("log", "-1", "--date=raw", "--format=%an %ad|%cn|%B", copy) == (
        f"André 5 +0530|Zoë Bot|Café\n\n{SIGNOFF}"
    )


@pytest.mark.real
@pytest.mark.parametrize("method", ["merge", "squash", "rebase", "replay", "hardreset"])
def test_every_new_commit_on_the_branch_is_signed(plain_scene, tmp_path, method):
    ssh_key(tmp_path)
    old = diverge(plain_scene)
    plain_scene.configure(method=method, committer=BOT, signing_key="key", keep="own")
    plain_scene.sync(expect="synced")
    new = plain_scene.fork.repo.commits("main") - old
    assert new
    signers = f"gpg.ssh.allowedSignersFile={tmp_path / 'signers'}"
    plain_scene.fork.repo.git("-c", signers, "verify-commit", *new)


@pytest.mark.real
def test_a_gpg_key_signs(plain_scene, gpg_key):
    gpg_key("")
    diverge(plain_scene)
    plain_scene.configure(method="merge", committer=BOT, signing_key="bot@example.invalid")
    plain_scene.sync(expect="synced")
    plain_scene.fork.repo.git("verify-commit", "main")


@pytest.mark.real
@pytest.mark.parametrize("key", ["key", "./absent", "bot@example.invalid", "ABCDEF12"])
def test_a_key_that_cannot_sign_is_named_and_nobody_is_asked(
    plain_scene, tmp_path, gpg_key, monkeypatch, key
):
    prompt = tmp_path / "prompt"
    prompt.write_text(f"#!/bin/sh\ntouch {tmp_path}/asked\n")
    prompt.chmod(0o700)
    monkeypatch.setenv("DISPLAY", ":99")
    monkeypatch.setenv("SSH_ASKPASS", str(prompt))
    with open(f"{os.environ['GNUPGHOME']}/gpg-agent.conf", "w") as file:
        file.write(f"pinentry-program {prompt}\ns2k-count 65536\n")
    ssh_key(tmp_path, "passphrase") if key == "key" else gpg_key("passphrase")
    diverge(plain_scene)
    plain_scene.configure(method="merge", signing_key=key)
    result = plain_scene.sync_writing_nothing(expect="failed")
    assert "Could not sign with `signing_key`" in result["reason"]
    assert "Could not sign" in invoke("check", "--online").output
    assert not (tmp_path / "asked").exists()


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ("committer: bot@example.invalid", "a name and an address"),
        ("committer: <bot@example.invalid>", "a name and an address"),
        ("signing_key: yes", "the path of an SSH key"),
        ('signing_key: "-----BEGIN OPENSSH PRIVATE KEY-----\\nabc"', "save it in a file"),
    ],
)
def test_a_wrong_setting_is_explained(tmp_path, setting, advice):
    (tmp_path / "c.yml").write_text(f"mirrors:\n- fork: a/b\n  {setting}\n")
    with pytest.raises(UsageError, match=advice):
        load_config(tmp_path / "c.yml")
