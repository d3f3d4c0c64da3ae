"""`preview` and `resolve --here`."""

import json
import subprocess

import pytest

from tests.support.cli import invoke
from tests.support.merges import blob_id, diverged, preview, ruling
from tests.support.repos import Repo
from tests.support.scene import LINES, edited

MERGED = edited(l5="ours", l6="theirs")


@pytest.fixture
def repo(tmp_path):
    """`gone` is sure, `near` and `mine` need review, and `hard` has only a suggestion."""
    return diverged(
        tmp_path / "r.git",
        {"gone": "old\n", "near": LINES, "mine": LINES, "hard": "call(a, b)\n"},
        {
            "gone": None,
            "near": edited(l5="ours"),
            "mine": edited(l5="ours"),
            "hard": "call(x, b)\n",
        },
        {
            "gone": "new\n",
            "near": edited(l6="theirs"),
            "mine": edited(l6="theirs"),
            "hard": "call(a, y)\n",
        },
    )


def stopped_in(repo, monkeypatch, *commands):
    work = Repo(repo.path.with_name("work"))
    repo.git("clone", "-q", ".", str(work))
    work.git("update-ref", "refs/remotes/upstream/main", repo.tip("upstream"))
    for command in commands:
        subprocess.run(["git", *command.split()], cwd=work.path, capture_output=True)
    monkeypatch.chdir(work.path)
    return work


def unmerged(work):
    return set(work.git("diff", "--name-only", "--diff-filter=U").split())


def test_preview_resolves_in_a_bare_repository_and_changes_nothing(repo):
    def files():
        return {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}

    before = files()
    conflicts = preview(repo)
    assert {path: ruling(each) for path, each in conflicts.items()} == {
        "gone": ("stays-deleted", "sure", None),
        "hard": ("word-merge", "suggestion", blob_id("call(x, y)\n")),
        "mine": ("adjacent-edits", "review", blob_id(MERGED)),
        "near": ("adjacent-edits", "review", blob_id(MERGED)),
    }
    assert conflicts["gone"]["resolution"]["diff"].endswith("-old\n+new")
    assert "-<<<<<<< fork\n ours\n" in conflicts["near"]["resolution"]["diff"]
    assert files() == before


@pytest.mark.thorough
def test_preview_for_people(repo, tmp_path):
    said = invoke("preview", "upstream", "--repo", repo).stdout
    assert said.index("hard (content)") < said.index("near (review") < said.index("gone (sure")
    assert said.endswith("1 left for a person, 2 resolved for review and 1 resolved for sure.\n")
    assert invoke("preview", "upstream", "--repo", repo, "--show", "near").stdout == MERGED
    assert invoke("preview", "fork~", "--repo", repo).stdout == "The fork has it already.\n"
    stuck = diverged(tmp_path / "stuck.git", {"a": "old\n"}, {"a": "mine\n"}, {"a": "theirs\n"})
    repo.commit("Apart", {"x": "1"}, branch="apart")
    for arguments, complaint in (
        (["nowhere", "--repo", repo], "names no commit"),
        (["fork..upstream", "--repo", repo], "names no commit"),
        (["apart", "--repo", repo], "no commit in common"),
        (["main", "--repo", tmp_path / "absent"], "not in a git repository"),
        (["upstream", "--repo", repo, "--show", "./gone"], "to delete it"),
        (["upstream", "--repo", stuck, "--show", "a"], "left for a person"),
        (["upstream", "--repo", repo, "--show", "other"], "not among the conflicts"),
    ):
        refused = invoke("preview", *arguments)
        assert (refused.exit_code, complaint in refused.stderr) == (2, True), refused.stderr


@pytest.mark.thorough
@pytest.mark.parametrize(
    "commands",
    [
        ["merge upstream/main"],
        ["merge --squash upstream/main"],
        ["update-index --index-version=4", "-c merge.conflictStyle=zdiff3 merge upstream/main"],
        ["rebase upstream/main"],
        ["rebase --apply upstream/main"],
        ["cherry-pick upstream/main"],
        ["checkout upstream/main", "cherry-pick fork"],
        ["checkout upstream/main", "merge fork"],
    ],
    ids=" ".join,
)
def test_here_stages_what_is_resolved_and_spares_an_edited_file(repo, monkeypatch, commands):
    work = stopped_in(repo, monkeypatch, *commands)
    marked = (work.path / "hard").read_text()
    (work.path / "mine").write_text("my own work\n")
    for _ in range(2):
        ran = invoke("resolve", "--here")
        assert ran.exit_code == 3, ran.stderr
    assert unmerged(work) == {"hard", "mine"}
    assert {path.name: path.read_text() for path in work.path.iterdir() if path.is_file()} == {
        "README": "hello\n",
        "near": MERGED,
        "mine": "my own work\n",
        "mine.suggested": MERGED,
        "hard": marked,
        "hard.suggested": "call(x, y)\n",
    }
    work.git("add", "--all")
    assert work.git("ls-files").split() == ["README", "hard", "mine", "near"]


@pytest.mark.thorough
def test_here_follows_line_endings_and_only_a_config_that_is_named(repo, monkeypatch):
    work = stopped_in(repo, monkeypatch, "config core.autocrlf true", "merge upstream/main")
    mirror = {"fork": "acme/x", "resolvers": [{"paths": "hard", "take": "upstream"}]}
    (work.path / "mirrorbot.yml").write_text(json.dumps({"mirrors": [mirror]}))
    assert invoke("resolve", "--here").exit_code == 3
    assert (work.path / "near").read_bytes() == MERGED.replace("\n", "\r\n").encode()
    assert invoke("resolve", "--here", "--config", "mirrorbot.yml").exit_code == 0
    assert work.git("show", ":hard") == "call(a, y)"
    work.git("checkout", "--merge", "near")
    assert unmerged(work) == {"near"}


def test_here_says_when_nothing_is_in_progress(repo, monkeypatch):
    assert "not in a git checkout" in invoke("resolve", "--here").stderr
    stopped_in(repo, monkeypatch)
    assert "No merge, rebase or cherry-pick is in progress" in invoke("resolve", "--here").stderr


def test_here_says_when_git_has_not_noted_the_commit(repo, monkeypatch):
    stopped_in(repo, monkeypatch, "cherry-pick --no-commit upstream/main")
    assert "has not noted which commit" in invoke("resolve", "--here").stderr
