"""SSH remotes, through a stand-in for ssh that runs the command on this machine."""

import json

import pytest

from tests.support.cli import invoke


@pytest.fixture
def sync_over_ssh(plain_scene, tmp_path, monkeypatch):
    def sync(script):
        (tmp_path / "ssh").write_text(script)
        monkeypatch.setenv("GIT_SSH_COMMAND", f"sh {tmp_path / 'ssh'}")
        monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
        plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
        fork, upstream = plain_scene.fork.name, plain_scene.upstream.name
        names = (f"git@localhost:{fork}", "--upstream", f"ssh://git@localhost{upstream}")
        return json.loads(invoke("sync", *names, "--json").stdout)["results"][0]

    return sync


def test_both_spellings_work_with_no_token(sync_over_ssh, plain_scene):
    result = sync_over_ssh('exec env -i PATH="$PATH" sh -c "$2"')
    assert (result["outcome"], plain_scene.fork.tip()) == ("synced", plain_scene.upstream.tip())


@pytest.mark.parametrize(
    ("said", "words"),
    [
        ("git@localhost: Permission denied (publickey).", "(publickey).); load a key"),
        ("REMOTE HOST IDENTIFICATION HAS CHANGED!\nHost key verification failed.", "find out why"),
        ("fatal: 'redirector.git' does not appear to be a git repository", "No git repository"),
        ("error: remote unpack failed: unable to create temporary object directory", "write to"),
    ],
)
def test_a_refusal_names_the_remedy(sync_over_ssh, said, words):
    result = sync_over_ssh(f'echo "{said}" >&2; exit 255')
    assert (result["outcome"], words in result["reason"]) == ("failed", True), result["reason"]
