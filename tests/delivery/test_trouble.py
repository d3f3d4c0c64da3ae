"""Trouble that lasts, its owners, and what each destination chooses to hear."""

import re
import time
from dataclasses import replace
from pathlib import Path

import pytest

from mirrorbot.delivery.digests import is_due
from mirrorbot.results import BadCommit, Cause, Conflict, NameAtRisk, Resolution, Trust
from mirrorbot.settings.load import load_config
from mirrorbot.settings.model import Digest
from tests.support.cli import invoke
from tests.support.digests import DAY, entries
from tests.support.web import Desk

RISK = NameAtRisk("bit_width", "vendor/x.py", 12, "c" * 40)


def conflicts(*paths, **fields):
    return tuple(Conflict(path, "content", **fields) for path in paths)


def test_lasting_trouble_says_what_it_holds_back_and_is_posted_again(recorded):
    office = recorded.office
    office.ship("Fix a heap overflow in the parser (CVE-2024-1234)")
    tip = office.ship("feat!: Remove the old loader")
    recorded.configure(sections="alerts")
    stuck = recorded.result(
        "conflict",
        merged_after=(office.root,),
        upstream_commit=tip,
        conflicts=conflicts("a.py"),
        behind=2,
        behind_since=int(recorded.now),
    )
    assert "**Conflict:**" in recorded.after(stuck)
    assert recorded.after(stuck, days=6.9) is None

    entry = recorded.after(stuck, days=0.09)
    assert "**Still in conflict:** `acme`, since " in entry
    assert "(6 days). 2 commits behind, the oldest 7 days old." in entry
    assert "Holds back 1 security fix: Fix a heap overflow" in entry
    assert "Holds back 1 breaking change: Remove the old loader" in entry
    assert "`a.py`, `b.py`" in recorded.after(replace(stuck, conflicts=conflicts("a.py", "b.py")))

    recorded.configure(sections="alerts", remind_after=None)
    assert recorded.after(stuck, days=100) is None


def test_a_job_that_dies_during_a_conflict_is_an_alert_of_its_own(recorded, slack):
    slack.mentionable = ("<@U0VENDOR>", "<@U0LEAD>")
    office = recorded.office
    office.config["defaults"] = {"owners": [{"paths": "a.py", "mention": "U0VENDOR"}]}
    recorded.configure(
        markdown=None, slack_webhook=slack.webhook, mention="U0LEAD", sections="alerts"
    )
    tip = office.ship("Fix a heap overflow in the parser (CVE-2024-1234)")
    fields = {"merged_after": (office.root,), "upstream_commit": tip}
    recorded.after(recorded.result("conflict", conflicts=conflicts("a.py"), **fields))

    recorded.now += 4 * DAY
    recorded.digest()
    text = slack.messages[-1].text
    assert re.search(r"Stale:\* `acme`, last run on .*<@U0LEAD>", text)
    assert (text.count("Still in conflict"), text.count("Holds back")) == (1, 1)
    assert recorded.digest() is None


def test_trouble_mentions_its_owners_or_else_the_destinations_own(recorded, slack):
    slack.mentionable = ("<@U0VENDOR>", "<!subteam^S0DOCS>", "<@U0LEAD>")
    owners = [{"paths": "vendor/", "mention": "U0VENDOR"}, {"paths": "*.md", "mention": "S0DOCS"}]
    recorded.office.config["defaults"] = {"owners": owners}
    recorded.configure(markdown=None, slack_webhook=slack.webhook, mention="U0LEAD")

    def mentioned(*arguments, **fields):
        slack.messages.clear()
        recorded.after(recorded.result(*arguments, **fields))
        return [mention for mention in slack.mentionable if mention in slack.text]

    user, group, lead = slack.mentionable
    assert mentioned("conflict", conflicts=conflicts("vendor/a.md")) == [user, group]
    assert mentioned("conflict", "b", conflicts=conflicts(user)) == [lead]
    assert mentioned("proposed", "c", at_risk=(RISK,)) == [user]
    assert mentioned("held", "d", first_bad=BadCommit("d" * 40, user, "ci", 4, ("a.md",))) == [
        group
    ]
    assert mentioned("up-to-date") == []


def test_a_conflict_asks_its_owners_for_a_review(github_scene):
    scene = github_scene
    owners = [
        {"paths": "README", "reviewers": "reviewer"},
        {"paths": "x/", "reviewers": "maintainer"},
    ]
    scene.configure(owners=owners)
    scene.fork.commit("Our patch", {"README": "ours"})
    scene.upstream.commit("Reword the README", {"README": "theirs", "x/parser.txt": "1"})
    scene.sync(expect="conflict")
    assert [pull.reviewers for pull in scene.fork.pulls()] == [["reviewer"]]


@pytest.mark.parametrize("mention", ["@ada", "here", "U1> <!channel", "C024BE91L"])
def test_only_ids_can_be_mentioned(mention):
    Path("mirrorbot.yml").write_text(f"digests: [{{markdown: d.md, mention: '{mention}'}}]")
    assert "Slack's id of a user" in invoke("check").stderr


def test_a_resolved_conflict_needs_a_look_and_is_no_conflict(recorded):
    resolved = conflicts("a.py", resolution=Resolution("union", Trust.REVIEW, "f" * 40))
    held = recorded.result("held", conflicts=resolved, cause=Cause.RESOLUTIONS_NEED_REVIEW)
    entry = recorded.after(held)
    assert "**Resolved, needs a look:**" in entry
    assert "Resolved by the bot: `a.py`" in entry
    assert "held (resolved, needs a look)" in invoke("status").stdout


def test_a_fork_that_lands_something_in_every_run_is_well_and_links_what_landed(recorded):
    office, pull = recorded.office, "https://forge.example/pull/{}".format
    tips = [office.root, *(office.ship(f"Improve the {part}") for part in ("a", "b c", "d e f"))]

    def busy(number):
        old, new, proposed = tips[number - 1 : number + 2]
        return recorded.result(
            "waiting",
            before=old,
            after=new,
            merged_before=(old,),
            merged_after=(new,),
            pull_request=number + 1,
            pull_request_url=pull(number + 1),
            upstream_commit=proposed,
            landed_pull_request_url=pull(number),
        )

    recorded.after(recorded.result("failed", merged_after=(office.root,)))
    recorded.store.mirrors.record([replace(busy(1), at_risk=(RISK,))], recorded.now + 4 * DAY)
    entry = recorded.after(busy(2), days=8)

    assert f"Into `acme` (pull requests [1]({pull(1)}), [2]({pull(2)}))" in entry
    assert f"For `acme` ([pull request]({pull(3)}))" in entry
    assert "**Recovered:**" in entry
    assert "`bit_width`, used at `vendor/x.py:12`" in entry
    [state] = recorded.store.mirrors.states()
    assert state.succeeded_at == state.stuck_since == recorded.now
    assert recorded.after() is None


def test_a_proposal_that_grows_says_that_only_its_new_commits_are_described(recorded):
    office = recorded.office
    for title in ("Teach the parser tuples", "Speed up the linker"):
        fields = {"merged_after": (office.root,), "upstream_commit": office.ship(title)}
        entry = recorded.after(recorded.result("proposed", **fields))
    assert "For `acme` (1 commit on top of 1 proposed before)." in entry


def test_a_deleted_branch_is_said_once(recorded):
    recorded.after(recorded.result("up-to-date", merged_after=(recorded.office.root,)))
    gone = recorded.result("skipped", before="a" * 40, cause=Cause.UPSTREAM_BRANCH_DELETED)
    assert "**No longer synced:**" in recorded.after(gone)
    assert recorded.after(gone, days=30) is None


def test_a_template_that_leaves_nothing_posts_nothing(recorded):
    Path("quiet.j2").write_text(
        "{% for group in alerts if group.notice.kind == 'held' %}!{% endfor %}\n"
    )
    recorded.configure(template="quiet.j2")
    assert recorded.after(recorded.result("failed")) is None
    assert recorded.after(recorded.result("held"))


@pytest.mark.parametrize(
    ("schedule", "hours_ago", "due"),
    [
        ("0 9 * * *", 0.5, False),
        ("0 9 * * *", 2, True),
        ("0 9 * * mon", 100, False),
        ("1h", 0.99, True),
        ("7d", 167, False),
        ("0 9 * * mon", -24 * 365, True),
    ],
)
def test_a_digest_is_due_once_its_schedule_has_come_round(recorded, schedule, hours_ago, due):
    now, digest = 1_717_149_600, Digest(name="team", schedule=schedule)  # A Friday, at ten.
    now += DAY if "mon" in schedule else 0
    assert is_due(digest, recorded.store, now)
    recorded.store.digest_runs.note("team", now - hours_ago * 3600, "", completed=True)
    assert is_due(digest, recorded.store, now) == due


@pytest.mark.thorough
def test_due_areas_and_links_from_the_command_line(office):
    office.add_mirror("watch")
    office.config["web"] = {"url": "https://bot.example/"}
    office.config["digests"] = [
        {"markdown": "digest.md", "schedule": "1s", "areas": ["XLA", "compilr"]},
        {"markdown": "yearly.md", "schedule": "@yearly"},
    ]
    old = office.ship("[XLA] Fuse loops", "compiler/xla/fuse.cc")
    office.run("digest", "--due")
    new = office.ship("[XLA] Unroll loops", "compiler/xla/unroll.cc")
    time.sleep(1)

    said = office.run("digest", "--due").stderr
    assert f"bot.example/changelog?name=watch&to={new}&from={old}&area=XLA&" in entries()[0]
    assert not Path("yearly.md").exists()
    for text in (said, office.run("check", "--online").stderr):
        assert "`compilr` in `areas` matches no area" in text
        assert "nearest is `compiler`" in text.lower()
        assert "`XLA`" not in text


@pytest.mark.thorough
def test_a_sections_link_opens_its_changes(office):
    office.add_mirror("watch")
    office.config["web"] = {"url": "https://bot.example"}
    office.next_entry()
    office.ship("Teach the parser tuples")
    address = re.search(r"bot\.example(/changelog[^)]*)", office.next_entry())[1]

    client = Desk(*load_config("mirrorbot.yml").mirrors).client()
    page = client.get(address).text
    assert "Teach the parser tuples" in page
    assert "Start the project" not in page
    assert client.get("/changelog?name=watch&to=--all").status_code == 404
