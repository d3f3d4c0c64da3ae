"""The user's git settings reach remotes, and change nothing else."""

import os

import pytest

from tests.support.cli import invoke
from tests.support.scene import LINES, edited

HOSTILE_CONFIG = """
[alias]
lfs = !false
[color]
ui = always
[commit]
gpgSign
[core]
abbrev = 4
autocrlf = true
bigFileThreshold = 1
hooksPath = {folder}/hooks
ignoreCase
[diff]
algorithm = patience
external = false
noPrefix
renames = false
[fetch]
fsckObjects
prune
pruneTags
[gc]
auto = 1
pruneExpire = now
[grep]
patternType = perl
[i18n]
commitEncoding = ISO-8859-1
logOutputEncoding = UTF-16
[init]
defaultBranch = trunk
templateDir = {folder}
[log]
follow
showSignature
[merge]
conflictStyle = diff3
default = union
renameLimit = 1
renames = false
[protocol]
allow = never
version = 0
[push]
gpgSign
pushOption = unknown
[receive]
denyNonFastForwards
[remote "fork"]
mirror
pushUrl = /nowhere
[remote "upstream"]
url = /nowhere
[safe]
bareRepository = explicit
[transfer]
hideRefs = refs/
"""
HOSTILE_VARIABLES = {
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "merge.renames",
    "GIT_CONFIG_VALUE_0": "false",
    "GIT_CONFIG_PARAMETERS": "'safe.bareRepository=explicit'",
    "GIT_COMMITTER_NAME": "Someone",
    "GIT_DEFAULT_HASH": "sha256",
    "GIT_DIFF_OPTS": "--unified=9",
    "GIT_DIR": "/nowhere",
    "GIT_INDEX_FILE": "/nowhere/index",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NAMESPACE": "elsewhere",
    "GIT_PROTOCOL_FROM_USER": "0",
    "GIT_TRACE": "1",
    "LANGUAGE": "de",
    "LC_ALL": "de_DE.UTF-8",
}


def make_hostile(patch, folder, tip):
    for name in ("hooks", "git"):
        (folder / name).mkdir(parents=True)
    for hook in ("pre-push", "pre-receive", "reference-transaction"):
        (folder / "hooks" / hook).write_text("#!/bin/sh\nexit 1\n")
        (folder / "hooks" / hook).chmod(0o755)
    (folder / "git/attributes").write_text("* binary\n")
    (folder / "grafts").write_text(f"{tip}\n")
    (folder / "gitconfig").write_text(HOSTILE_CONFIG.format(folder=folder))
    files = {"GIT_CONFIG_GLOBAL": "gitconfig", "GIT_GRAFT_FILE": "grafts", "XDG_CONFIG_HOME": ""}
    for name, value in (HOSTILE_VARIABLES | {n: folder / f for n, f in files.items()}).items():
        patch.setenv(name, str(value))


@pytest.mark.parametrize(
    "method",
    ["merge", *(pytest.param(m, marks=pytest.mark.thorough) for m in ("rebase", "replay", "none"))],
)
def test_hostile_settings_change_no_commit_and_no_word(plain_scene, tmp_path, monkeypatch, method):
    upstream = plain_scene.upstream
    ours = edited(l20="ours", **({"l1": "clashing"} if method == "none" else {}))
    plain_scene.fork.commit("Our pätch", {"code.txt": ours})
    upstream.commit("Move the cöde", {"code.txt": None, "moved.txt": LINES})
    tip = upstream.commit("Edit it", {"moved.txt": edited(l1="theirs")})
    upstream.repo.git("tag", "v1")
    monkeypatch.setattr("time.time", lambda: 1_800_000_000.0)

    def sync(name):
        fork = plain_scene.fork.repo.clone(tmp_path / name / "fork.git")
        with monkeypatch.context() as patch:
            patch.setenv("MIRRORBOT_HOME", str(tmp_path / name / "home"))
            if name == "hostile":
                make_hostile(patch, tmp_path / "settings", tip)
            flags = ("--upstream", upstream.name, "--method", method, "--tags", "*", "--full")
            ran = invoke("sync", fork, *flags)
        return ran.exit_code, ran.output.replace(f"/{name}/", "/"), fork.refs()

    expected = sync("regular")
    assert expected[0] == (3 if method == "none" else 0)
    assert sync("hostile") == expected


@pytest.mark.thorough
def test_a_url_rewrite_is_used_even_from_a_conditional_include(plain_scene, tmp_path, monkeypatch):
    tip = plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    url = f"file://{tmp_path}/absent.git"
    (tmp_path / "rewrite").write_text(f'[url "{plain_scene.upstream.name}"]\ninsteadOf = {url}\n')
    include = f'[includeIf "hasconfig:remote.*.url:{url}"]\npath = rewrite\n'
    (tmp_path / "gitconfig").write_text(include)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    ran = invoke("sync", plain_scene.fork.name, "--upstream", url)
    assert plain_scene.fork.repo.tip() == tip, ran.output


@pytest.mark.thorough
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_another_users_folder_is_read_once_it_is_trusted(plain_scene, tmp_path, monkeypatch):
    tip = plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    folder = plain_scene.upstream.repo.path
    os.chown(folder, 65534, 65534)
    assert "safe.directory" in plain_scene.sync(expect="failed")["reason"]
    (tmp_path / "gitconfig").write_text(f"[safe]\ndirectory = {folder}\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    assert plain_scene.sync(expect="synced")["after"] == tip
