import re
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given, settings

from mirrorbot.render.proposals import render_proposal
from mirrorbot.results import Conflict, NameAtRisk, PatchAccount, Resolution, TakenPatch, Trust
from tests.support.changelogs import (
    change,
    changelog_of,
    commit_id,
    conflicted_proposal,
    proposal_of,
    sample_changelog,
    titled,
)
from tests.support.reading import UNPRINTABLE, hostile_text, read_markdown

ROOM = 65_000


def many_changes(count, word="Work"):
    return changelog_of(*(change(f"{word} {n}", f"Area {n % 9}") for n in range(count)))


def number_in(pattern, text):
    return int(re.search(pattern, text)[1].replace(",", ""))


def proposal_saying(text):
    changelog = changelog_of(change(f"{text}x", f"{text}x", fork_paths=[text], origin_ids=[text]))
    changelog.closing_references = [text]
    commits = titled(f"{text}x")
    return proposal_of(
        changelog,
        **dict.fromkeys(["branch", "proposal_branch", "upstream_owner", "upstream_branch"], text),
        upstream=f"{text}x",
        resolve_command=("mirrorbot", "resolve", text.replace("\ud800", "")),
        conflicts=(
            Conflict(text, text, commits, commits, (text,), note=f"x{text[:1].strip()}x\n{text}x"),
            *(
                Conflict(text, "content", resolution=Resolution(text, trust, "1", "2", f"-{text}"))
                for trust in Trust
            ),
        ),
        at_risk=(NameAtRisk(text, text, 1, commit_id(1), f"{text}x"),),
        kept_paths=(text,),
        taken=(TakenPatch(commit_id(1), f"{text}x", None, "content"),),
        dropped=commits,
        patches=(PatchAccount(commit_id(1), f"{text}x", "adjusted", f"-{text}", (text,)),),
        notes=(f"{text}x",),
    )


@cache
def harmless_structure():
    return read_markdown(render_proposal(proposal_saying("harmless"), room=ROOM)[1]).structure


def test_what_people_read(golden):
    title, text = render_proposal(conflicted_proposal(), room=ROOM)

    assert title == "[mirrorbot] main from example:main (11 changes)"
    golden("proposal.md", text)


@pytest.mark.parametrize(
    ("method", "lands_by_itself", "promise"),
    [
        ("auto", False, "It waits for you to merge it"),
        ("auto", True, "fast-forwards"),
        ("merge", True, "merges it"),
        ("squash", True, "squashes it"),
        ("rebase", True, "upstream's new commits on top"),
        ("replay", True, "the fork's own commits on top"),
        ("hardreset", True, "backs the branch up, then resets it"),
        ("hardreset", False, "It waits for a person"),
    ],
)
def test_it_says_what_happens_next(method, lands_by_itself, promise):
    view = proposal_of(many_changes(1), method=method, lands_by_itself=lands_by_itself)
    text = render_proposal(view, room=ROOM)[1]

    assert promise in text.split("\n\n")[1]
    assert "closing keywords" not in text


@pytest.mark.parametrize("name", ["b" * 400, "@a#1" * 100])
def test_long_names_leave_room_for_the_count(name):
    view = proposal_of(many_changes(2), branch=name, upstream_owner=name, upstream_branch=name)
    title = render_proposal(view, room=ROOM)[0]

    assert len(title) <= 256
    assert title.endswith("… (2 changes)")


@pytest.mark.parametrize("word", ["Work", "語" * 50])
def test_changes_that_do_not_fit_are_dropped_whole_and_counted(word):
    text = render_proposal(proposal_of(many_changes(1200, word)), room=ROOM)[1]
    entries = re.findall(rf"^- {word} \d+ \(.*\)\)$", text, re.MULTILINE)

    assert ROOM - 400 < len(text.encode()) <= ROOM
    assert len(entries) == text.count(word)
    assert len(entries) + number_in(r"room: ([\d,]+) of 1,200 changes", text) == 1200
    assert text.count("<details>") == text.count("</details>") == 9


def test_thousands_of_conflicts_and_dropped_commits_leave_room_for_the_changelog():
    commits = titled(*(f"Patch {n}" for n in range(3000)))
    conflicts = tuple(Conflict(f"file{n}.py", "content", commits, commits) for n in range(3000))
    view = proposal_of(many_changes(500), conflicts=conflicts, dropped=commits)
    text = render_proposal(view, room=ROOM)[1]

    assert len(text.encode()) <= ROOM
    assert text.count("- `file") + number_in(r"- ([\d,]+) files left out", text) == 3000
    assert text.count("- Patch ") + number_in(r"- ([\d,]+) commits left out", text) == 3000
    assert text.count("- Work ") > 50


def test_every_conflicting_file_is_named_before_any_commits_are():
    commits = titled(*(f"Patch {n}" for n in range(5)))
    conflicts = tuple(Conflict(f"file{n}.py", "content", commits, commits) for n in range(300))
    text = render_proposal(proposal_of(many_changes(5), conflicts=conflicts), room=ROOM)[1]

    assert text.count("(content)") == 300
    assert text.count("Fork: Patch 0") + number_in(r"behind (\d+) conflicts", text) == 300


@pytest.mark.parametrize("room", [-5, 0, 30, 400, 1200, 2000, 3000, 4500, 7000])
def test_any_room_is_respected(room):
    text = render_proposal(conflicted_proposal(), room=room)[1]

    assert len(text.encode()) <= max(room, 0)
    assert text.count("<details>") == text.count("</details>")
    assert text.count("```") in (0, 2)
    assert room < 400 or "It conflicts in 2 files" in text


def test_a_template_that_ignores_the_limits_is_still_cut_to_fit(tmp_path):
    (tmp_path / "proposal.md.j2").write_text(
        "{% for n in range(999) %}Line {{ n }}\n\n{% endfor %}"
    )
    text = render_proposal(proposal_of(sample_changelog()), room=50, templates=tmp_path)[1]

    assert text == "Line 0\n\nLine 1\n\nThe rest does not fit here.\n"


@settings(max_examples=40)
@given(hostile_text)
def test_no_name_or_message_can_change_the_page_or_reach_anyone(text):
    title, body = render_proposal(proposal_saying(text), room=ROOM)
    page = read_markdown(body)

    assert page.structure == harmless_structure()
    assert not page.forge_links
    assert not re.search("<!--|--!?>", body)
    assert body.count("</details>") == 2
    assert not UNPRINTABLE.search(title + body)
    assert not re.search(r"@\w|#\d|GH-\d|://|\n", title)


def test_with_no_web_pages_there_are_no_links():
    view = replace(conflicted_proposal(), upstream_web_url=None, fork_web_url=None)

    assert read_markdown(render_proposal(view, room=ROOM)[1]).links == []


@pytest.mark.parametrize(("method", "warns"), [("merge", True), ("squash", False)])
def test_closing_keywords_matter_only_when_upstreams_messages_land(method, warns):
    text = render_proposal(proposal_of(sample_changelog(), method=method), room=ROOM)[1]

    assert ("closing keywords for 2 issues" in text) == warns


def test_changes_to_the_forks_files_are_the_last_to_be_dropped():
    ours = [change(f"Ours {n}", "Small", fork_paths=["a.py"]) for n in range(40)]
    changelog = changelog_of(*many_changes(900).changes, *ours)
    text = render_proposal(proposal_of(changelog), room=30_000)[1]

    assert text.count("\n- Ours ") == 40
    assert text.count("\n- Work ") < 200


def test_the_commits_of_many_conflicts_are_folded_below_the_list_of_files():
    ours = titled("Our patch")
    conflicts = tuple(Conflict(f"file{n}.txt", "content", (), ours) for n in range(4))
    _, text = render_proposal(proposal_of(many_changes(5), conflicts=conflicts), room=ROOM)
    visible, _, folded = text.partition("<details>")
    assert (visible.count("(content)"), visible.count("Our patch")) == (4, 0)
    assert folded.partition("</details>")[0].count("Fork: Our patch") == 4


def test_what_is_left_comes_first_then_each_resolution_with_its_diff_and_source():
    def resolved(path, trust, **more):
        resolution = Resolution("remembered", trust, "1", diff=f"@@ -1 +1 @@\n+  {path}", **more)
        return Conflict(path, "content", resolution=resolution)

    conflicts = (
        resolved("certain", Trust.SURE, learned_from=commit_id(7)),
        resolved("doubtful", Trust.REVIEW),
        resolved("guessed", Trust.SUGGESTION),
        Conflict("locked", "content", note="The command failed.\nnpm ERR! offline"),
    )
    view = replace(conflicted_proposal(), conflicts=conflicts)
    read = read_markdown(render_proposal(view, room=ROOM)[1]).text
    expected = [
        "It conflicts in 2 files",
        "locked (content): The command failed.",
        "+  guessed",
        "npm ERR! offline",
        "doubtful: needs a look, by remembered",
        "+  doubtful",
        f"certain: sure, by remembered, as settled in {commit_id(7)[:10]}",
    ]
    assert sorted(expected, key=read.index) == expected

    many = tuple(resolved(f"file-{number}-{'x' * 150}", Trust.SURE) for number in range(150))
    text = render_proposal(replace(view, conflicts=many), room=ROOM)[1]
    assert len(text.encode()) <= ROOM
    assert "## Conflicts" not in text
    assert text.count(": sure, by") == 150
    assert number_in(r"(\d+) diffs left out", text) + text.count("<pre") == 150
