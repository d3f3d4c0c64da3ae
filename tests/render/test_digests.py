import json

from hypothesis import given, settings

from mirrorbot.render.digest_views import Arrival, DigestView, Notice, Section
from mirrorbot.render.digests import render_digest
from tests.fakes.slack import pings_or_disguises
from tests.support.changelogs import change, changelog_of, sample_changelog
from tests.support.reading import hostile_text, read_markdown, slack_texts

WEB = "https://github.com/example/engine"
PULL = "https://github.com/acme/patched/pull/7"


def section(changelog, track="merged", arrivals=None, name="example/engine", repeated=0):
    arrivals = arrivals or [Arrival("acme/engine", changelog.commit_count)]
    return Section(track, name, "main", WEB, arrivals, changelog, repeated, "0123abcd..4567cdef")


def busy_changelog():
    return changelog_of(*(change(f"Change {n}", f"Area {n % 12}") for n in range(200)))


def sample_digest():
    return DigestView(
        "2024-05-31",
        alerts=[
            Notice("conflict", "acme/patched", "2 files conflict.", PULL),
            *(Notice("failed", f"acme/{name}", "The token has expired.") for name in "ab"),
            Notice("stale", "acme/old", since="2024-05-20"),
            Notice("left-waiting", "acme/slow", "It waits for a person.", since="2024-05-21"),
            Notice("withdrawn", "acme/undone", commits=3),
        ],
        ongoing=[Notice("held", "acme/held", "A review is missing.")],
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
    assert document["alerts"][0]["pull_request_url"] == PULL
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


def digest_of(text):
    changelog = changelog_of(change(text, "A" + text))
    return DigestView(
        "2024-05-31",
        alerts=[Notice("failed", text, text)],
        ongoing=[Notice("held", text)],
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
