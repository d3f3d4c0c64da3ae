import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mirrorbot.changelog.model import FoldedGroup, Note
from mirrorbot.errors import UsageError
from mirrorbot.render.changelogs import render_changelog
from tests.support.changelogs import UPSTREAM_URL, change, changelog_of, sample_changelog, series
from tests.support.reading import (
    UNPRINTABLE,
    hostile_text,
    read_html,
    read_markdown,
    slack_texts,
)


def busy_changelog(changes, areas, groups=0):
    kinds = [
        {},
        {"fork_paths": ["src/core.py"]},
        {"status": "rolled-back"},
        {"status": "rollback", "undoes_fork_content": True},
        {"marked_breaking": True, "release_note": "Note"},
        {"body": "Fixes CVE-2020-1234", "paths": [".github/workflows/a.yml"]},
        {"paths": ["yarn.lock"]},
    ]
    return changelog_of(
        *(change(f"Work {n}", f"Area {n % areas}", **kinds[n % 7]) for n in range(changes)),
        folded=[series(f"Series {n}", n + 1) for n in range(groups)],
        muted=["Area 2"],
    )


def changelog_saying(text):
    return changelog_of(
        change(f"{text}x", f"{text}x", tags=[f"y{text}"], origin_ids=[text], author=text),
        change("Other", f"{text}x", fork_paths=[text], release_note=f"x{text}"),
        folded=[series(f"{text}x", 2)],
    )


def add_up(noun, text):
    return sum(int(n.replace(",", "")) for n in re.findall(rf"\*\* \(([\d,]+) {noun}", text))


@pytest.mark.parametrize(
    ("format", "name"),
    [("markdown", "changelog.md"), ("slack", "changelog.slack.json"), ("json", "changelog.json")],
)
def test_what_people_read(golden, format, name):
    web_url = UPSTREAM_URL if format == "slack" else None
    text = render_changelog(sample_changelog(), format, title="v1.0..v1.1", web_url=web_url)

    golden(name, json.dumps(json.loads(text), indent=2) + "\n" if format == "json" else text)


@settings(max_examples=25)
@given(st.integers(1, 600), st.integers(1, 200), st.integers(0, 30))
def test_markdown_fits_one_screen_and_adds_up(changes, areas, groups):
    changelog = busy_changelog(changes, areas, groups)
    text = render_changelog(changelog)

    assert len(text.splitlines()) <= 120
    assert add_up("change", text) == changes
    assert changes + add_up("commit", text) == changelog.commit_count
    routine = re.findall(r"^  - .* \((\d+) commits?\)$", text, re.MULTILINE)
    assert sum(map(int, routine)) == add_up("commit", text)


def test_full_lists_every_change_outside_muted_areas():
    changelog = busy_changelog(400, 60)
    text = render_changelog(changelog, full=True).partition("## Changes by area")[2]

    listed = {int(n) for n in re.findall(r"Work (\d+)", text)}
    assert listed == {n for n in range(400) if n % 60 != 2}


@pytest.mark.parametrize("format", ["markdown", "slack", "html"])
def test_a_rolled_back_change_is_never_announced_as_shipped(format):
    undone = change("Remove the deprecated `run`", status="rolled-back", fork_paths=["a.py"])
    text = render_changelog(changelog_of(undone, against_fork=True), format)

    assert text.count("Remove the deprecated") == 1
    assert "Rolled back, not shipped: Remove the deprecated" in text


def test_a_commit_in_both_a_change_and_a_series_is_counted_once():
    batch = change("Real work")
    robots = FoldedGroup("generated", "Update docs", [*batch.commits, "f" * 40])

    assert "**Routine** (1 commit)" in render_changelog(changelog_of(batch, folded=[robots]))


def test_pull_requests_are_linked_only_where_that_leaves_no_backlink():
    changelog = changelog_of(change("Work", pull_request=7))

    def links(web_url):
        return read_markdown(render_changelog(changelog, web_url=web_url)).links[1:]

    assert links(UPSTREAM_URL) == ["https://redirect.github.com/example/engine/pull/7"]
    assert links("https://git.example.invalid/example/engine") == []


@pytest.mark.parametrize(("format", "read"), [("markdown", read_markdown), ("html", read_html)])
@given(text=hostile_text)
def test_commit_text_never_changes_the_page(format, read, text):
    def render(words):
        return render_changelog(changelog_saying(words), format, title=f"x{words}")

    source = render(text)

    assert read(source).structure == read(render("harmless")).structure
    assert not UNPRINTABLE.search(source)
    assert format == "html" or not read(source).forge_links


@settings(max_examples=25)
@given(hostile_text, st.sampled_from([1, 40, 400]))
def test_slack_payloads_are_inside_the_limits_and_ping_nobody(text, times):
    changelog = changelog_saying(text * times)
    messages = json.loads(render_changelog(changelog, "slack", title=text * times))

    for shown in (*slack_texts(messages), *(message["text"] for message in messages)):
        assert not re.search(r"[<>]|@\w|&(?!amp;|lt;|gt;)", shown)


def test_slack_gets_the_summary_first_and_every_change_when_full():
    messages = json.loads(render_changelog(busy_changelog(700, 2), "slack", full=True))
    texts = slack_texts(messages)

    assert texts[1].startswith("700 commits")
    assert len(set(re.findall(r"Work \d+", "\n".join(texts)))) == 700


def test_the_page_loads_nothing_from_elsewhere():
    page = read_html(render_changelog(sample_changelog(), "html"))

    assert page.links
    assert all(link.startswith("#") for link in page.links)


@pytest.mark.parametrize("format", ["markdown", "slack", "html", "json"])
def test_an_empty_range_says_so(format):
    assert "No new commits." in render_changelog(changelog_of(), format)


def test_an_unknown_format_is_named():
    with pytest.raises(UsageError, match="no format 'pdf'"):
        render_changelog(changelog_of(), "pdf")


def test_json_needs_no_template_engine():
    script = (
        "import sys; from tests.support.changelogs import sample_changelog;"
        "from mirrorbot.render.changelogs import prepare, render_changelog;"
        "prepare('json'); render_changelog(sample_changelog(), 'json');"
        "sys.exit('jinja2' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2]).returncode
        == 0
    )


def test_a_pull_request_of_another_project_is_named_and_linked_there():
    imported = change("Work", pull_request_url="https://github.com/o/r/pull/7")
    text = render_changelog(changelog_of(imported), web_url=UPSTREAM_URL)

    assert "[o/r PR 7](https://redirect.github.com/o/r/pull/7)" in text


@pytest.mark.parametrize(
    ("title", "kind", "line"),
    [
        ("crash on start", "fix", "Fix: crash on start"),
        ("Fix a crash", "fix", "Fix a crash"),
        ("add paging", "docs", "Docs: add paging"),
        ("add paging", "test", "Tests: add paging"),
        ("add paging", "feature", "add paging"),
    ],
)
def test_a_title_keeps_the_label_that_gives_it_its_meaning(title, kind, line):
    assert f"  - {line} (" in render_changelog(changelog_of(change(title, kind=kind)))


def test_a_gerrit_id_is_shortened_like_a_commit_id():
    changelog = changelog_of(change("Add paging", origin_ids=["I" + "a" * 40, "12345678901"]))
    assert ", Iaaaaaaaaa and 12345678901)" in render_changelog(changelog)


@pytest.mark.parametrize(("format", "breaks"), [("markdown", 45), ("slack", 28)])
def test_breaks_are_not_cut_for_workflows_nor_features_for_documents(format, breaks):
    announced = [Note(f"Kettles do {n}.", "NEWS", "Added", ("feature",)) for n in range(12)]
    changelog = changelog_of(
        *(change(f"Break {n}.", marked_breaking=True) for n in range(breaks)),
        *(change(f"Workflow {n}.", "CI", paths=[".github/workflows/a.yml"]) for n in range(30)),
        *(change(f"Wire {n}.", notes=[note]) for n, note in enumerate(announced)),
        *(change(f"Add mode {n}.", kind="feature") for n in range(100)),
        *(change(f"Add page {n}.", f"Guide {n % 20}", paths=["docs/a.md"]) for n in range(200)),
    )
    text = render_changelog(changelog, format)

    assert all(f"Break {n}." in text for n in range(breaks))
    assert all(note.text in text for note in announced)
    assert "Add page" not in text
