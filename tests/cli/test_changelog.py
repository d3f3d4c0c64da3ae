import json
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from mirrorbot.cli.moments import parse_since
from tests.support.cli import invoke
from tests.support.histories import merge_branch
from tests.support.repos import Repo, run_git


@pytest.fixture
def repo(tmp_path):
    repo = Repo.create(tmp_path / "repo.git")
    repo.git("tag", "v1", repo.commit("Start", {"io/a.py": "1"}))
    repo.commit("[io] Add paging\n\nSource: r5\nPiperOrigin-RevId: 12", {"io/a.py": "2"})
    repo.commit("Fix a leak", {"io/b.py": "1"}, when=int(time.time()) - 3600)
    return repo


def changes(*arguments):
    result = invoke("changelog", "--format", "json", *arguments)
    assert result.exit_code == 0, result.stderr
    areas = json.loads(result.stdout)["areas"]
    return {change["title"]: change for area in areas for change in area["changes"]}


@pytest.mark.parametrize(
    ("arguments", "titles"),
    [
        ([], {"Add paging", "Fix a leak"}),
        (["main"], {"Start", "Add paging", "Fix a leak"}),
        (["main", "^main~1"], {"Fix a leak"}),
        (["--since", "2 weeks ago"], {"Fix a leak"}),
        (["--since", "1999-01-01"], {"Start", "Add paging", "Fix a leak"}),
        (["main..main"], set()),
    ],
)
def test_ranges(repo, arguments, titles):
    assert changes("--repo", repo, *arguments).keys() == titles


def test_every_way_to_name_a_repository(repo, tmp_path, monkeypatch):
    run_git(tmp_path, "clone", "-q", str(repo), "work")
    repo.git("bundle", "create", "-q", str(tmp_path / "all.bundle"), "--all")
    for name in ("work/io", "all.bundle", repo.path.as_uri()):
        assert changes("--repo", name).keys() == {"Add paging", "Fix a leak"}
    monkeypatch.chdir("work/io")
    assert changes()["Fix a leak"]["paths"] == ["io/b.py"]


@pytest.mark.parametrize(
    ("origin", "page"),
    [
        ("git@forge.invalid:acme/widget.git", "https://forge.invalid/acme/widget"),
        ("ssh://git@forge.invalid:22/acme/sub/widget", "https://forge.invalid/acme/sub/widget"),
        ("https://me:secret@forge.invalid/acme/widget.git/", "https://forge.invalid/acme/widget"),
        ("/srv/git/widget.git", None),
    ],
)
def test_commits_link_to_the_origins_page(repo, origin, page):
    repo.git("config", "remote.origin.url", origin)
    text = invoke("changelog", "--repo", repo).stdout
    assert f"({page}/commit/{repo.tip()})" in text if page else "/commit/" not in text
    assert "secret" not in text


def test_fork_marks_what_touches_it(repo):
    repo.commit("Ours", {"io/a.py": "ours"}, branch="ours", parents=[repo.git("rev-parse", "v1")])
    found = changes("--repo", repo, "--fork", "ours")
    assert [title for title in found if found[title]["touches_fork"]] == ["Add paging"]


def test_the_config_gives_settings_and_templates(repo):
    for folder in ("configured", "given"):
        Path(folder).mkdir()
        Path(folder, "changelog.md.j2").write_text(f"{folder} {{{{ changelog.commit_count }}}}\n")
    Path("mirrorbot.yml").write_text(
        "changelog:\n  origin_labels: [Source]\ntemplates: configured\n"
    )
    assert changes("--repo", repo)["Add paging"]["origin_ids"] == ["r5"]
    assert invoke("changelog", "--repo", repo).stdout == "configured 2\n"
    assert invoke("changelog", "--repo", repo, "--templates", "given").stdout == "given 2\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--since", "last tuesdy"], "--since cannot read"),
        (["--since", "2024-13-01"], "--since cannot read"),
        (["--since", "7"], "--since cannot read"),
        (["--since", "2999-01-01"], "future"),
        (["v9..main"], "v9..main"),
        (["--", "--all"], "not a revision"),
        (["--repo", "./missing"], "no folder or bundle"),
        (["--config", "missing.yml"], "missing.yml"),
    ],
)
def test_bad_input_is_wrong_usage(repo, arguments, words):
    result = invoke("changelog", "--repo", repo, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("7d", "2024-03-24T12:00"),
        ("2 weeks ago", "2024-03-17T12:00"),
        ("2.weeks.ago", "2024-03-17T12:00"),
        ("an hour ago", "2024-03-31T11:00"),
        ("1 month ago", "2024-02-29T12:00"),
        ("2y", "2022-03-31T12:00"),
        ("2024-01-02T03:00+01:00", "2024-01-02T02:00"),
    ],
)
def test_since(text, moment):
    now = datetime(2024, 3, 31, 12, tzinfo=UTC)
    assert parse_since(text, now) == datetime.fromisoformat(f"{moment}Z")


def test_json_from_a_folder_loads_no_heavy_library(repo):
    arguments = ["-X", "importtime", "-m", "mirrorbot", "changelog", "--repo", str(repo)]
    done = subprocess.run(
        [sys.executable, *arguments, "--format", "json"], capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "mirrorbot.changelog.pipeline" in loaded
    assert not loaded & {"jinja2", "pydantic", "git", "github", "rich", "sqlalchemy", "requests"}


def test_a_merge_alone_points_to_the_range_that_holds_its_commits(repo):
    merge_branch(repo, "Merge pull request #7 from writer/cursors", ("Use cursors", {"c": "1"}))
    assert "main^- adds" in invoke("changelog", "main^!", "--repo", str(repo.path)).stderr
    assert set(changes("main^-", "--repo", str(repo.path))) == {"Use cursors"}


def test_one_part_of_a_repository(repo):
    repo.commit("Add sockets", {"net/socket.py": "1"})
    assert changes("--repo", repo, "--path", "b.py", "--path", "net/").keys() == {
        "Fix a leak",
        "Add sockets",
    }
    result = invoke("changelog", "--repo", repo, "--area", "io", "--area", "disk")
    assert "2 commits bring 2 changes in 1 area." in result.stdout
    assert "No change of this range is in 'disk'. Its areas are IO and Net." in result.stderr


def test_printed_markdown_has_links_as_code_and_no_entities(repo):
    repo.commit("Mend #12 for @ann (see https://example.invalid/issues/3).", {"io/c.py": "1"})
    printed = invoke("changelog", "--repo", repo).stdout
    assert "Mend `#12` for `@ann` (see `https://example.invalid/issues/3`)." in printed


@pytest.mark.thorough
@pytest.mark.parametrize("source", ["bundle", "url"])
def test_a_sha256_repository_with_notes(tmp_path, source):
    run_git(tmp_path, "init", "-q", "--bare", "--object-format=sha256", "-b", "main", "long.git")
    repo = Repo(tmp_path / "long.git")
    repo.commit("Start", {"a.py": "1"})
    repo.commit("Tidy", {"a.py": "2", "NEWS.md": "## Removed\n\n- The lid."})
    repo.git("bundle", "create", "-q", str(tmp_path / "long.bundle"), "--all")
    found = changes("main", "--repo", "long.bundle" if source == "bundle" else repo.path.as_uri())
    assert [note["text"] for note in found["Tidy"]["notes"]] == ["The lid."]
