"""Upstream's notes and markers of deprecation, from a history to the changelog."""

import pytest

from mirrorbot.changelog import read_changelog
from mirrorbot.render.changelogs import render_changelog
from mirrorbot.render.outline import outline
from tests.support.histories import accounted, merge_branch, titled
from tests.support.reading import read_markdown
from tests.support.repos import Repo, run_git

thorough = pytest.mark.thorough
OLD = "## 1.0 (2020-01-01)\n\n### Removed\n\n- The cord was a hazard, and is gone.\n"
GONE = "The `lid` argument of `boil` is gone for good."


def notes(*lines, release="Unreleased"):
    return {"CHANGELOG.md": "\n".join(["# Changelog\n", f"## {release}\n", *lines, "", OLD])}


def flags(repo, revisions="base..main"):
    return sorted((item.reason, item.title) for item in accounted(repo, revisions).highlights)


@pytest.fixture(autouse=True)
def _base(repo):
    repo.git("tag", "base", repo.commit("Begin", {**notes(), "kettle/lid.py": "def lid(): ..."}))


def test_a_note_is_shown_with_its_change_as_text_and_with_its_source(repo):
    repo.commit("Tidy", {"kettle/a.py": "1", **notes("### Removed", "- Ask @ann: <b>#1</b> went.")})
    repo.commit("Wire it up", {"kettle/b.py": "1", "changelog/9.feature.md": "Kettles whistle."})
    assert flags(repo) == [("breaking", "Tidy")]
    page = read_markdown(render_changelog(accounted(repo, "base..main")))
    assert "CHANGELOG.md: “Ask @ann: <b>#1</b> went.”" in page.text
    assert ") — changelog/9.feature.md: “Kettles whistle.”" in page.text
    assert ("b" in page.tags, page.forge_links) == (False, [])


def test_notes_written_later_go_to_the_changes_that_they_tell_of(repo):
    repo.commit("Tidy (#7)", {"kettle/a.py": "1"})
    cited = repo.commit("Rework the base", {"kettle/b.py": "1"})
    repo.commit("Check the length\n\nFixes #40", {"kettle/c.py": "1"})
    repo.commit("Drop the brass handle option", {"kettle/d.py": "1"})
    bot = "dependabot[bot] <bot@example.invalid>"
    repo.commit("Bump zlib from 1.2 to 1.3", {"go.sum": "1"}, author=bot)
    repo.commit("Bump curl from 8.1 to 8.2", {"go.sum": "2"}, author=bot)
    written = notes(
        *("### Removed", f"- {GONE} (#7)", "- Drop the brass handle option."),
        *("### Deprecated", f"- The old base ({cited[:8]})."),
        *("### Security", "- An overlong name ran code (#40).", "- Spouts leaked secrets."),
        *("### Fixed", "- Upgrade zlib for CVE-2024-12345."),
        release="2.0",
    )
    repo.commit("Release 2.0", {**written, "kettle/version.py": "2"})
    assert [flag for flag in flags(repo) if flag[0] != "dependency"] == [
        ("breaking", "Drop the brass handle option"),
        ("breaking", "Tidy"),
        ("deprecation", "Rework the base"),
        ("security", "Bump zlib from 1.2 to 1.3"),
        ("security", "Check the length"),
        ("security", "Spouts leaked secrets."),
    ]


@thorough
def test_a_reworded_note_stays_its_writers_and_ends_under_its_last_heading(repo):
    repo.commit("Tidy", {"kettle/a.py": "1", **notes("### Changed", f"- {GONE}")})
    better = GONE.replace("for good", "for ever")
    repo.commit("Polish", {"kettle/b.py": "1", **notes("### Breaking", f"- {better}")})
    repo.commit("Release 2.0", notes("### Breaking", f"- {better}", release="2.0 (2024-05-31)"))
    assert flags(repo) == [("breaking", "Tidy")]
    assert [note.text for note in titled(accounted(repo, "base..main"), "Tidy").notes] == [better]


@thorough
def test_old_withdrawn_and_empty_notes_flag_nothing(repo):
    repo.commit("Try it", {"kettle/a.py": "1", **notes("### Removed", f"- {GONE}")})
    repo.commit(
        "Keep the argument after all", {"kettle/a.py": "2", **notes("### Security", "None.")}
    )
    text = notes()["CHANGELOG.md"].replace("hazard", "danger")
    repo.commit("Mend spelling", {"kettle/b.py": "1", "CHANGELOG.md": text})
    repo.commit("Move files", {"kettle/c.py": "1", "CHANGELOG.md": None, "docs/changes.md": text})
    assert flags(repo) == []


@thorough
def test_gathering_fragments_tells_nothing_again(repo):
    repo.commit("Tidy", {"kettle/a.py": "1", "changelog/7.breaking.rst": GONE})
    gathered = notes("### Breaking changes", f"- #7: {GONE}", release="2.0")
    repo.commit("Ship it", {**gathered, "changelog/7.breaking.rst": None})
    assert flags(repo) == [("breaking", "Tidy")]
    assert flags(repo, "main^!") == []


@thorough
def test_a_release_does_not_bring_the_earlier_work_that_it_tells_of(repo):
    repo.commit("Tidy (#7)", {"kettle/a.py": "1"})
    repo.commit("Release 2.0", notes("### Removed", f"- {GONE} (#7)", release="2.0"))
    assert flags(repo, "main^!") == []


@thorough
@pytest.mark.parametrize(
    "content", ["27f73b7fc6a5240909a00056f910cc2ad304b759\n", "é".encode("utf-16")]
)
def test_stand_in_contents_are_reported_and_names_still_count(repo, content):
    repo.commit("Forbid ice", {"kettle/a.py": "1", "CHANGELOG.md": content})
    repo.commit("Tidy", {"kettle/lid.py": "1", "changelog/7.breaking.rst": content})
    changelog = accounted(repo, "base..main")
    assert flags(repo) == [("breaking", "Forbid ice"), ("breaking", "Tidy")]
    assert changelog.unread_notes == ["CHANGELOG.md", "changelog/7.breaking.rst"]
    assert "Could not read the release notes in `CHANGELOG.md`" in changelog.summary
    assert titled(changelog, "Tidy").area == titled(changelog, "Forbid ice").area


def test_a_users_blobless_clone_is_never_fetched_into(repo, tmp_path):
    repo.commit(
        "Tidy", {"kettle/a.py": "1", ".mailmap": "A <a@b>", **notes("### Removed", "- It.")}
    )
    repo.git("config", "uploadpack.allowFilter", "true")
    run_git(tmp_path, "clone", "-q", "--bare", "--filter=blob:none", repo.path.as_uri(), "clone")
    before = Repo("clone").git("count-objects", "-v")
    changelog = read_changelog("clone", "base..main")
    assert (changelog.highlights, changelog.unread_notes) == ([], ["CHANGELOG.md"])
    assert Repo("clone").git("count-objects", "-v") == before


@thorough
@pytest.mark.parametrize(
    ("path", "line", "is_marker"),
    [
        ("kettle/lid.py", 'warnings.warn("Use shut", DeprecationWarning, stacklevel=2)', True),
        ("kettle/lid.py", '@deprecated("Use shut")', True),
        ("src/Lid.java", "  @Deprecated", True),
        ("src/lid.ts", "/** @deprecated Use shut. */", True),
        ("src/lid.rs", '#[deprecated(since = "2.0")]', True),
        ("lid.go", "// Deprecated: use Shut.", True),
        ("lid.h", '[[deprecated("Use shut")]] void lid();', True),
        ("Lid.cs", '[Obsolete("Use Shut")]', True),
        ("kettle/lid.py", 'warnings.simplefilter("ignore", DeprecationWarning)', False),
        ("kettle/lid.py", "# The other library has deprecated this.", False),
        ("lid.h", "#define KETTLE_DEPRECATED(why)", False),
        ("tests/lid.py", "@deprecated", False),
    ],
)
def test_a_marker_added_in_code_is_a_deprecation(repo, path, line, is_marker):
    repo.commit("Before", {path: "code\n"})
    repo.commit("Tidy", {path: f"{line}\ncode\n"})
    repo.commit("After", {path: f"{line}\ncode\nmore\n"})
    assert flags(repo) == [("deprecation", "Tidy")] * is_marker


@thorough
def test_a_marker_that_moves_is_not_new(repo):
    marked = "@deprecated\ndef lid(): ...\n"
    merge_branch(
        repo, "Tidy (#7)", ("One", {"kettle/lid.py": marked}), ("Two", {"kettle/b.py": "1"})
    )
    start = repo.commit("Split", {"kettle/lid.py": "", "kettle/top.py": marked})
    assert flags(repo, f"{start}^!") == []
    assert flags(repo, f"base..{start}^") == [("deprecation", "Tidy")]


@thorough
@pytest.mark.parametrize(
    "link", ["https://x.invalid/z/zlib/pull/7", "[z/zlib#7](https://x.invalid/z/zlib/pull/7)"]
)
def test_a_link_to_another_projects_pull_request_is_not_ours(repo, link):
    repo.commit("Tidy (#7)", {"kettle/a.py": "1"})
    repo.commit("Rework (#8)", {"kettle/b.py": "1"})
    own = "- The old base ([#8](https://x.invalid/k/kettle/pull/8))"
    repo.commit(
        "Release 2.0", notes("### Removed", f"- Old archives, see {link}", own, release="2.0")
    )
    assert [title[:12] for _, title in flags(repo)] == ["Old archives", "Rework"]


@thorough
@pytest.mark.parametrize(
    ("release", "is_news"),
    [("1.2 (2021-01-01)", False), ("1.3", False), ("1.4", True), ("1.4 (2023-11-14)", True)],
)
def test_notes_filled_in_for_past_releases_are_no_news(repo, release, is_news):
    repo.git("tag", "v1.3", "base")
    earlier = ("## 1.1", "### Removed", "- The brass handle.")
    repo.commit(
        "Write up the history", notes("### Removed", f"- {GONE}", *earlier, release=release)
    )
    assert len(flags(repo)) == is_news


@thorough
def test_a_feature_in_bold_gets_the_only_line(repo):
    repo.commit("Wire it up (#7)", {"kettle/a.py": "1"})
    repo.commit("Add support for a new handle (#8)", {"kettle/b.py": "1", "kettle/c.py": "1"})
    added = "### Added", "- **Kettles now whistle** (#7)", "- **Handles:** brass ones (#8)"
    repo.commit("Release 2.0", notes(*added, release="2.0"))
    areas = outline(accounted(repo, "base..main"), changes=1).areas
    assert [change.title for area in areas for change in area.shown] == ["Wire it up"]


@thorough
def test_a_note_that_several_releases_repeat_is_highlighted_once(repo):
    repo.commit("Hide it (#7)", {"kettle/a.py": "1"})
    leak, stock = "- The status page showed the password in plain text.", "- Update dependencies"
    first = "### Security", f"{leak} (#7)", stock
    repo.commit("Release 1.1", notes(*first, release="1.1"))
    second = "### Security", f"{leak} CVE-2024-12345", stock, "## 1.1", *first
    repo.commit("Release 1.2", notes(*second, release="1.2"))
    assert flags(repo) == [("security", "Hide it"), ("security", "Update dependencies")]
    assert "CVE-2024-12345" in titled(accounted(repo, "base..main"), "Hide it").notes[0].text


@thorough
def test_a_change_in_bold_is_shown_before_a_busier_areas_unannounced_work(repo):
    repo.commit("Rework (#7)", {"spout/a.py": "1"})
    for part in ("handle", "cord", "base"):
        repo.commit(f"Add a {part}", {f"kettle/{part}.py": "1", **notes(f"- Brass {part}s.")})
    repo.commit("Release 2.0", notes("- **A whole new design** (#7)", release="2.0"))
    areas = outline(accounted(repo, "base..main"), changes=1).areas
    assert [change.title for area in areas for change in area.shown] == ["Rework"]
