import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from hypothesis import given, settings

from mirrorbot.changelog.model import Highlight
from mirrorbot.render.digest_views import Arrival, DigestView, Notice, Section
from mirrorbot.render.digests import render_digest
from mirrorbot.results import BadCommit, NameAtRisk
from tests.fakes.slack import pings_or_disguises
from tests.support.changelogs import change, changelog_of, sample_changelog
from tests.support.reading import hostile_text, read_markdown, slack_texts

WEB = "https://github.com/example/engine"
PULL = "https://github.com/acme/patched/pull/7"


RISK = NameAtRisk("bit_width", "vendor/x.py", 12, "c" * 40, "width")
BAD = BadCommit("d" * 40, "Inline the lexer", "build (linux)", 41)


def lasting_conflict(text="solver.py"):
    fix = Highlight("security", f"Fix an overflow in {text}", ["e" * 40], pull_request=9)
    details = {"age": "9 days", "behind": 120, "lag": "10 days", "web_url": WEB}
    return Notice(
        "conflict",
        "acme/stuck",
        "Why.",
        PULL,
        "2024-05-22",
        files=(text,),
        held_back=(fix,),
        **details,
    )


def section(changelog, track="merged", arrivals=None, name="example/engine", repeated=0):
    arrivals = arrivals or [Arrival("acme/engine", changelog.commit_count)]
    return Section(track, name, "main", WEB, arrivals, changelog, repeated, "0123abcd..4567cdef")


def busy_changelog():
    return changelog_of(*(change(f"Change {n}", f"Area {n % 12}") for n in range(200)))


def sample_digest():
    return DigestView(
        "2024-05-31",
        alerts=[
            Notice("state-lost", "", since="2024-05-17", until="2024-05-30"),
            Notice("conflict", "acme/patched", "2 files conflict.", PULL, mentions=("U01", "S02")),
            Notice("resolved", "acme/mended", "It waits for a look.", resolved_files=("BUILD",)),
            Notice("at-risk", "acme/patched", at_risk=(RISK,), web_url=WEB),
            Notice("held", "acme/red", "Checks failed.", first_bad=BAD, web_url=WEB),
            *(Notice("failed", f"acme/{name}", "The token has expired.") for name in "ab"),
            Notice("stale", "acme/old", since="2024-05-20"),
            Notice("left-waiting", "acme/slow", "It waits for a person.", since="2024-05-21"),
            Notice("withdrawn", "acme/undone", commits=3),
        ],
        ongoing=[Notice("held", "acme/held", "A review is missing."), lasting_conflict()],
        since=datetime(2024, 5, 24, 9, tzinfo=UTC),
        until=datetime(2024, 5, 31, 9, tzinfo=UTC),
        recovered=[Notice("recovered", "acme/well")],
        sections=[
            section(sample_changelog()),
            section(None, "proposed", [Arrival("acme/patched", 12, PULL)], repeated=12),
            section(busy_changelog(), "watched", name="example/busy"),
        ],
    )


def markdown(view):
    return render_digest(view, "markdown")[0]["text"]


def test_markdown(golden):
    golden("digest.md", markdown(sample_digest()))


def test_slack(golden):
    golden("digest.slack.txt", "\n\n".join(slack_texts(render_digest(sample_digest(), "slack"))))


def test_a_thread_holds_the_areas():
    summary, *thread = render_digest(sample_digest(), "slack", threaded=True)
    assert "*Area 11*" in "".join(slack_texts(thread))
    assert "*Area " not in "".join(slack_texts([summary]))


def test_json_is_complete():
    [document] = json.loads(json.dumps(render_digest(sample_digest(), "json")))
    assert document["alerts"][1]["pull_request_url"] == PULL
    assert [entry["track"] for entry in document["sections"]] == ["merged", "proposed", "watched"]
    assert sum(len(a["changes"]) for a in document["sections"][2]["changelog"]["areas"]) == 200


def test_many_upstreams_get_a_few_lines_each():
    view = DigestView("2024-05-31", sections=[section(busy_changelog())] * 100)
    assert len([line for line in markdown(view).splitlines() if line]) < 6 * 100
    assert len(slack_texts(render_digest(view, "slack"))) >= 100


def test_a_changed_workflow_takes_no_line_from_a_breaking_change():
    changelog = changelog_of(
        *(change(f"Drop feature {n}", marked_breaking=True) for n in range(6)),
        change("Test on a new runner", paths=[".github/workflows/test.yml"]),
    )
    assert "workflow" in {highlight.reason for highlight in changelog.highlights}
    text = markdown(DigestView("2024-05-31", sections=[section(changelog)]))
    assert "**Breaking changes and removals** (6)" in text


def test_breaks_take_the_lines_of_ordinary_changes():
    breaks = [change(f"Drop feature {n}", marked_breaking=True) for n in range(10)]
    others = [change(f"Tune part {n}") for n in range(30)]
    text = markdown(DigestView("2024-05-31", sections=[section(changelog_of(*others, *breaks))]))
    assert (text.count("Drop feature"), text.count("Tune part")) == (10, 2)


def test_no_security_fix_is_left_out_and_no_change_is_printed_twice():
    titles = [f"Fix the overflow CVE-2024-100{n}" for n in range(3)]
    fixes = [change(title, marked_breaking=True, fork_paths=["a.py"]) for title in titles]
    others = [change(f"Drop feature {n}", marked_breaking=True) for n in range(30)]
    text = markdown(DigestView("2024-05-31", sections=[section(changelog_of(*others, *fixes))]))
    assert "**Security fixes** (3)" in text
    assert [text.count(title) for title in titles] == [1, 1, 1]
    assert text.count("also a breaking change") == 3


def test_no_heading_of_a_thread_has_nothing_under_it():
    changelog = changelog_of(change("Drop tuples", "Parser", marked_breaking=True), change("Tune"))
    _, *thread = render_digest(
        DigestView("", sections=[section(changelog)]), "slack", threaded=True
    )
    assert "Tune" in "".join(slack_texts(thread))
    assert "*Parser*" not in "".join(slack_texts(thread))


def test_a_full_digest_lists_everything():
    changelog = busy_changelog()
    changelog.areas[0].muted = True
    view = DigestView("2024-05-31", sections=[section(changelog), section(sample_changelog())])
    texts = [render_digest(view, "markdown", full=True)[0]["text"]]
    texts += [
        "".join(slack_texts(render_digest(view, "slack", full=True, threaded=t))) for t in (0, 1)
    ]
    for text in texts:
        assert [text.count(f"Change {n} (") for n in range(200)] == [1] * 200
        assert all(group.commits[0][:10] in text for group in sample_changelog().folded)


def test_a_link_to_the_page_keeps_its_query():
    url = "https://bot.example/changelog?name=a&area=XLA"
    view = DigestView("", sections=[replace(section(busy_changelog()), url=url)])
    assert f"[Every change]({url})" in markdown(view)
    summary = render_digest(view, "slack", threaded=True)[:1]
    assert f"<{url.replace('&', '&amp;')}|Every change>" in "".join(slack_texts(summary))


def test_the_macros_that_users_templates_call_keep_their_names():
    Path("mine.j2").write_text(
        '{% import "digest-words.j2" as words with context %}{% for group in alerts %}'
        "{{ words.trouble(group.notice.kind) }} {{ words.alert(group)|safe }}{% endfor %}"
        "{{ words.ongoing(digest.ongoing)|safe }}"
    )
    [entry] = render_digest(sample_digest(), "markdown", template=Path("mine.j2"))
    assert "Conflict `acme/patched`. 2 files conflict." in entry["text"]
    assert "conflict: `acme/stuck`" in entry["text"]


def digest_of(text):
    changelog = changelog_of(change(text, "A" + text))
    return DigestView(
        "2024-05-31",
        alerts=[
            Notice("failed", text, text, first_bad=BadCommit("d" * 40, text, text)),
            Notice("at-risk", text, at_risk=(NameAtRisk(text, text, 1, "c" * 40, text),)),
        ],
        ongoing=[Notice("held", text), lasting_conflict(text)],
        recovered=[Notice("recovered", text)],
        sections=[section(changelog, arrivals=[Arrival(text, 1)], name=text)],
        areas=(text,),
    )


@settings(max_examples=40)
@given(hostile_text)
def test_other_peoples_text_stays_text(text):
    view = digest_of(f"x{text}x")
    page = read_markdown(markdown(view))
    assert page.structure == read_markdown(markdown(digest_of("x"))).structure
    assert not page.forge_links
    for threaded in (False, True):
        messages = render_digest(digest_of(text * 500), "slack", threaded=threaded)
        assert slack_texts(messages)
        assert not any(map(pings_or_disguises, messages))


def test_no_areas_follow_highlights_that_say_it_all():
    only = change("Remove the old loader", "Runtime")
    changelog = replace(
        changelog_of(only), highlights=[Highlight("breaking", only.title, only.commits)]
    )
    view = DigestView("2024-05-31", sections=[section(changelog)])
    for text in (markdown(view), *slack_texts(render_digest(view, "slack"))):
        assert "By area" not in text
        assert "In Runtime" not in text


def test_a_period_within_one_minute_names_it_once():
    moment = datetime(2024, 5, 31, 9, tzinfo=UTC)
    assert DigestView("2024-05-31", since=moment, until=moment).period == "2024-05-31 09:00"
