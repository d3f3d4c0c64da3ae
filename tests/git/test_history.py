import shutil
from datetime import UTC, datetime

import pytest

from mirrorbot.changelog import read_changelog
from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.git.history import History
from tests.support.histories import statuses
from tests.support.repos import EPOCH, Repo, run_git


@pytest.fixture
def repo(tmp_path):
    repo = Repo.create(tmp_path / "repo.git")
    repo.commit("Première", {"src/é.py": "same", ".mailmap": "Other <author@example.invalid>"})
    repo.git("tag", "-a", "-m", "v1", "v1", repo.commit(""))
    repo.commit("Move it\n\nBody", {"src/é.py": None, "lib/é.py": "same"})
    return repo


def read(path, *revisions):
    history = History(path)
    with history.commits(history.resolve(revisions)) as logged:
        return [
            (c.author.partition(" <")[0], c.message, {path: e[-1] for path, e in c.files.items()})
            for c in logged
        ]


def test_commits_come_newest_first_with_their_files(repo):
    assert read(repo.path, "main") == [
        ("Test Author", "Move it\n\nBody", {"lib/é.py": "A", "src/é.py": "D"}),
        ("Test Author", "", {}),
        ("Test Author", "Première", {".mailmap": "A", "src/é.py": "A"}),
    ]


def test_the_users_config_and_environment_change_nothing(repo, tmp_path, monkeypatch):
    expected = read(repo.path, "main")
    run_git(tmp_path, "clone", "-q", str(repo), "work")
    for setting in [
        *("log.showSignature=true", "log.showRoot=false", "log.decorate=full", "log.follow=true"),
        *("log.abbrevCommit=true", "format.pretty=oneline", "i18n.logOutputEncoding=UTF-16"),
        *("core.quotepath=true", "color.ui=always", "diff.renames=copies", "diff.relative=true"),
        *("diff.orderFile=/missing", "diff.external=false", "log.diffMerges=separate"),
        *("core.abbrev=5", "mailmap.blob=main:.mailmap", "log.mailmap=true"),
    ]:
        run_git(tmp_path / "work", "config", *setting.split("="))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    assert read(tmp_path / "work" / "lib", "main") == expected


@pytest.mark.parametrize(
    ("revision", "words"),
    [
        ("--output=stolen", "not a revision"),
        ("", "not a revision"),
        ("v9..main", "v9..main"),
        ("src", "src"),
        ("e" * 40, "cannot find"),
        ("main@{upstream}", "cannot find"),
        ("main:.mailmap", "a file or a tree"),
    ],
)
def test_a_bad_range_is_a_usage_error(repo, revision, words):
    with pytest.raises(UsageError, match=words):
        read(repo.path, revision)


@pytest.mark.parametrize("revision", ["main..main", "main..v1", "^main"])
def test_an_empty_range(repo, revision):
    assert read(repo.path, revision) == []


def test_no_repository_and_no_git(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="not in a git repository"):
        read(tmp_path, "main")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MirrorbotError, match="Install git"):
        read(tmp_path, "main")


def test_a_damaged_repository_is_an_error_not_a_shorter_history(repo):
    tree = repo.git("rev-parse", "v1^{tree}")
    (repo.path / "objects" / tree[:2] / tree[2:]).unlink()
    with pytest.raises(MirrorbotError, match=tree):
        read(repo.path, "main")


def test_a_shallow_clone_serves_only_the_ranges_that_it_holds(repo, tmp_path):
    run_git(tmp_path, "clone", "-q", "--bare", "--depth=2", repo.path.as_uri(), "shallow")
    assert statuses(read_changelog("shallow", "main~1..main")) == [("Move it", "landed")]
    with pytest.raises(UsageError, match="--unshallow"):
        read_changelog("shallow", "main")


def test_a_blobless_clone_works_with_its_remote_gone(repo, tmp_path):
    repo.commit(f"Reverts {'e' * 40}", {"a": "1"})
    repo.git("config", "uploadpack.allowFilter", "true")
    run_git(tmp_path, "clone", "-q", "--bare", "--filter=blob:none", repo.path.as_uri(), "blobless")
    shutil.rmtree(repo.path)
    assert read_changelog("blobless", "v1..main", fork="main").commit_count == 2


def test_since_counts_old_commits_that_were_merged_later(repo):
    base = repo.tip()
    old = repo.commit("Written long ago", {"a": "1"}, branch="side", parents=[base])
    repo.commit("Merge pull request #1 from a:b", parents=[base, old], when=EPOCH + 9000)
    changelog = read_changelog(repo.path, "main", since=datetime.fromtimestamp(EPOCH + 9000, UTC))
    assert statuses(changelog) == [("Written long ago", "landed")]


def test_last_tag(repo):
    assert History(repo.path).last_tag() == "v1"
    repo.git("tag", "-d", "v1")
    assert History(repo.path).last_tag() is None


def test_the_last_tag_may_be_a_renamed_annotated_tag(repo):
    repo.git("tag", "v2.0", "v1")
    assert History(repo.path).last_tag() in ("v1", "v2.0")
    repo.git("tag", "-d", "v1")
    assert History(repo.path).last_tag() == "v2.0"


def test_a_bare_repository_is_read_whatever_the_users_config_allows(repo, tmp_path):
    (tmp_path / "config").write_text("[safe]\nbareRepository = explicit\n")
    env = {"GIT_CONFIG_GLOBAL": str(tmp_path / "config")}
    assert read_changelog(repo.path, "main", env=env).commit_count == 3
