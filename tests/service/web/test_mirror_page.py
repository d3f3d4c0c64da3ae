"""What a mirror's page and its changelogs say after each kind of run."""

import html
import re
import shlex

import pytest

from mirrorbot.git.cache import open_cache
from mirrorbot.jobs.sync_job import run_mirror
from mirrorbot.results import (
    BadCommit,
    Cause,
    CommitTitle,
    Conflict,
    NameAtRisk,
    PatchAccount,
    Resolution,
    Trust,
)
from mirrorbot.service.web import reading
from mirrorbot.settings.model import Mirror
from tests.support.reading import read_html
from tests.support.repos import Repo
from tests.support.web import Desk, mirror, result

PAGE = "/mirror?name=acme/app"
SHA = "a" * 40


def text_at(desk, address=PAGE):
    return " ".join(read_html(desk.client().get(address).text).text.split())


def links_at(desk, containing):
    return [link for link in read_html(desk.client().get(PAGE).text).links if containing in link]


def recorded(*arguments, **fields):
    desk = Desk(mirror("acme/app"))
    desk.record(result("acme/app", *arguments, **fields))
    return desk


class Pair:
    def __init__(self, folder):
        self.upstream = Repo.create(folder / "upstream.git")
        self.upstream.commit("Begin", {"a.py": "1\n", "ci.yml": "1\n"})
        self.fork = self.upstream.clone(folder / "fork.git")

    def desk(self, **keys):
        keys = {"name": "acme/app", "fork": str(self.fork), "upstream": str(self.upstream)} | keys
        return Desk(Mirror(**keys))

    def synced(self, **keys):
        desk = self.desk(**keys)
        run_mirror(desk.scheduled[0], desk.context(), discovered=True)
        return desk


@pytest.fixture
def pair(tmp_path):
    return Pair(tmp_path)


@pytest.mark.parametrize(
    ("cause", "names", "expected"),
    [
        (Cause.CHECKS_PENDING, ("build", "lint"), "Waits forits checks: build and lint"),
        (Cause.MERGE_QUEUE, ("the merge queue",), "Waits forthe merge queue"),
        (Cause.NEEDS_REVIEW, ("1 approval",), "Waits for1 approval"),
        (Cause.COMMAND_PENDING, ("verify",), "Waits forverify to run"),
        (Cause.NEEDS_MERGE, ("build",), "Waits fora person to merge it Failedbuild"),
        (Cause.FORK_FAILS_TOO, ("build",), "Failedbuild"),
    ],
)
def test_it_says_what_a_proposal_waits_for(cause, names, expected):
    assert f"{expected} Lag" in text_at(recorded("waiting", cause=cause, waiting_for=names))


def test_the_person_who_is_to_merge_is_named_once(pair):
    pair.upstream.commit("Go on", {"a.py": "2\n"})

    assert "Waits fora person to merge it Lag" in text_at(pair.synced(method="none"))


def test_resolved_conflicts_are_told_from_those_left_for_a_person():
    resolved = Conflict(
        "go.mod", "content", resolution=Resolution("go-mod", Trust.REVIEW, SHA, diff="-a\n+b")
    )
    suggested = Conflict("a.py", "content", resolution=Resolution("words", Trust.SUGGESTION, SHA))
    desk = recorded("held", cause=Cause.RESOLUTIONS_NEED_REVIEW, conflicts=(resolved,))

    for address in ("/", PAGE):
        assert "resolved, needs a look" in text_at(desk, address)
    assert "conflicting" not in text_at(desk)
    assert "-a\n+b" in desk.client().get(PAGE).text

    desk.record(result("acme/app", "conflict", conflicts=(resolved, suggested)))
    assert re.search(
        "1 conflicting file a.py.*suggestion.*1 conflict resolved go.mod", text_at(desk)
    )


def test_it_shows_the_first_bad_commit_names_at_risk_and_a_replays_patches():
    desk = recorded(
        "held",
        cause=Cause.VERIFY_FAILED,
        first_bad=BadCommit(SHA, "Drop <b>it</b>", "verify", 12, ("<i>.py",)),
        output="ImportError: <bit_width>",
        at_risk=(NameAtRisk("bit_width", "vendor/x.py", 12, SHA, "bits"),),
        patches=(PatchAccount(SHA, "Our patch", "adjusted", "1: a ! 1: b"),),
    )

    text = text_at(desk)

    assert "First bad commit aaaaaaaaaa Drop <b>it</b> (upstream's pull request 12)" in text
    assert "It changes <code>&lt;i&gt;.py</code>." in desk.client().get(PAGE).text
    assert "ImportError: <bit_width>" in text
    assert "bit_width is renamed to bits by aaaaaaaaaa Used in vendor/x.py:12" in text
    assert "Our patch adjusted" in text
    assert "1 name at risk" in text_at(desk, "/")


def test_every_conflict_and_commit_is_there():
    commits = tuple(CommitTitle(SHA, f"Edit {n}") for n in range(3))
    conflicts = tuple(Conflict(f"file{n}.py", "content", commits) for n in range(60))

    text = text_at(recorded("conflict", conflicts=conflicts))

    assert len(re.findall(r"file\d+\.py", text)) == text.count("Edit 2") == 60


@pytest.mark.thorough
def test_the_next_step_is_whole_despite_long_paths_and_a_backtick(pair):
    branch, paths = "it's-`a`", [f"{'folder/' * 30}{n}.py" for n in range(3)]
    for repo, content in ((pair.upstream, "theirs"), (pair.fork, "ours")):
        repo.commit(content, dict.fromkeys(paths, content), branch=branch, parents=[repo.tip()])
    desk = pair.synced(branch=branch, upstream_branch=branch)

    for address in ("/", PAGE):
        [shown, *_] = re.findall('class="command">(.*?)<', desk.client().get(address).text)
        words = shlex.split(html.unescape(shown))
        assert words == ["mirrorbot", "resolve", str(pair.fork), "--branch", branch]


def test_a_first_run_shows_as_running():
    desk = Desk(mirror("acme/app"))
    desk.activities = {"acme/app": "running"}

    assert "1 In progress" in text_at(desk, "/")
    assert "running Its first run is under way." in text_at(desk)


@pytest.mark.thorough
def test_a_conflicts_changelog_is_proposed_and_tells_where_it_is_from(pair):
    base = pair.upstream.tip()
    tip = pair.upstream.commit("Change a\n\nThe reason.", {"a.py": "theirs\n"})
    pair.fork.commit("Patch a", {"a.py": "ours\n"})
    desk = pair.synced()

    [address] = links_at(desk, "changelog?")

    text = text_at(desk, address)
    for words in ("Proposed for acme/app", "did not land", "Branchmain", "The reason."):
        assert words in text
    assert f"{base[:10]}..{tip[:10]}" in text
    assert "mirror?name=acme%2Fapp" in read_html(desk.client().get(address).text).links
    [patches] = links_at(desk, "patches=")
    assert re.search(
        "Patch a carried.*Conflicts with upstream's tip in a.py", text_at(desk, patches)
    )


@pytest.mark.thorough
def test_changes_to_kept_paths_are_skipped_and_not_arrived(pair):
    pair.upstream.commit("Tune the workflow", {"ci.yml": "2\n"})
    pair.upstream.commit("Tune both", {"ci.yml": "3\n", "a.py": "2\n"})
    pair.upstream.commit("Tune the code", {"a.py": "3\n"})
    desk = pair.synced(keep=["ci.yml"], method="merge")

    text = text_at(desk, links_at(desk, "changelog?")[0])

    assert "Skipped because of keep: 1 change." in text
    assert "Skipped Tune the workflow" in text
    assert "Partly skipped Tune both" in text
    assert "kipped Tune the code" not in text


@pytest.mark.thorough
def test_a_run_that_lands_and_proposes_has_both_changelogs(pair):
    start = pair.upstream.tip()
    landed = pair.upstream.commit("The first", {"a.py": "2\n"})
    desk = pair.synced()
    proposed = pair.upstream.commit("The second", {"a.py": "3\n"})
    commits = {"before": start, "after": landed, "upstream_commit": proposed, "new_commits": 1}
    merged = {"merged_before": (start,), "merged_after": (landed,), "upstream_branch": "main"}
    pulls = {"pull_request": 2, "landed_pull_request": 1, "landed_commits": 1}
    desk.record(result("acme/app", "waiting", **commits, **merged, **pulls))

    first, second = (text_at(desk, address) for address in links_at(desk, "changelog?")[:2])

    assert "Landed #1. Pull request #2 Changelog 1 commit landed" in text_at(desk)
    assert re.findall("Arrived in|Proposed for|The first|The second", first)[1:] == [
        "Arrived in",
        "The first",
    ]
    assert re.findall("Arrived in|Proposed for|The first|The second", second)[1:] == [
        "Proposed for",
        "The second",
    ]


@pytest.mark.thorough
def test_a_changelog_says_that_it_waits_for_a_sync_and_then_opens(pair, monkeypatch):
    monkeypatch.setattr(reading, "SECONDS_OF_PATIENCE", 0.01)
    pair.upstream.commit("Fix the lexer", {"a.py": "2\n"})
    desk = pair.synced()
    client, [address], [cache] = (
        desk.client(),
        links_at(desk, "changelog?"),
        desk.home.caches.glob("*.git"),
    )

    with open_cache(cache):
        answers = [client.get(address) for _ in range(reading.MOST_AT_ONCE + 1)]

    assert all("Waiting for a sync" in a.text and '"refresh"' in a.text for a in answers)
    assert "Fix the lexer" in client.get(address).text


@pytest.mark.thorough
def test_stopping_short_of_a_conflict_is_not_green(pair):
    pair.upstream.commit("Add b", {"b.py": "1\n"})
    pair.upstream.commit("Change a", {"a.py": "theirs\n"})
    pair.fork.commit("Patch a", {"a.py": "ours\n"})

    text = text_at(pair.synced(to="last-clean", method="merge"), "/")

    assert "1 Need attention" in text
    assert "conflict" in text


@pytest.mark.thorough
def test_a_missing_folder_needs_no_token(pair, tmp_path):
    text = text_at(pair.synced(upstream=str(tmp_path / "missing")))

    assert "No git repository was found" in text
    assert "token" not in text.replace(str(tmp_path), "")


@pytest.mark.thorough
def test_a_conflicted_branch_that_upstream_deletes_is_retired(pair):
    for repo, content in ((pair.upstream, "theirs"), (pair.fork, "ours")):
        repo.commit(content, {"a.py": content}, branch="topic", parents=[repo.tip()])
    assert "1 Need attention" in text_at(pair.synced(branches="*"), "/")
    pair.upstream.git("branch", "-D", "topic")

    text = text_at(pair.synced(branches="*"), "/")

    assert "0 Need attention" in text
    assert "retired Upstream has deleted its branch topic" in text


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("keys", "branch"), [({"fork": None}, "main"), ({"branches": "*"}, "topic")]
)
def test_a_watched_push_and_a_new_branch_have_a_count_and_a_changelog(pair, keys, branch):
    pair.synced(**keys)
    pair.upstream.commit(
        "Fix the lexer", {"a.py": "2\n"}, branch=branch, parents=[pair.upstream.tip()]
    )
    desk = pair.synced(**keys)

    [address] = links_at(desk, "changelog?")

    assert "Changelog 1 commit" in text_at(desk)
    assert "Fix the lexer" in text_at(desk, address)
    assert "Begin" not in text_at(desk, address)
