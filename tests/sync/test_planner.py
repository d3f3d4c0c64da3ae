"""The planner is pure, so its decisions are a table."""

from dataclasses import fields

import pytest

from mirrorbot.forges.protocol import PullRequest, Readiness
from mirrorbot.results import Conflict
from mirrorbot.settings.model import Method, Mirror
from mirrorbot.sync.build.candidates import Candidate
from mirrorbot.sync.context import Consent
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.observe.rewrites import Rewrite
from mirrorbot.sync.observe.snapshot import Snapshot, Trial
from mirrorbot.sync.plan.actions import Push
from mirrorbot.sync.plan.landing import plan_landing
from mirrorbot.sync.plan.planner import plan_sync
from mirrorbot.sync.stored.body import Record, with_section
from mirrorbot.sync.stored.markers import Markers

BASE, TIP, TARGET, LANDED, THEIRS = (digit * 40 for digit in "12345")
NOW = 1_700_000_000
REWRITE = Rewrite(THEIRS, only_a_copy=False, former_tips=())
UNDONE = {
    "repeats_undone": True,
    "markers": Markers("main", {"refs/mirrorbot/undone/main": TARGET}),
}
PERSONS = {"persons_proposal": True, "commit": THEIRS, "proposal_tip": THEIRS}
NOTHING_NEW = {"trial": None, "new_commits": 0}
OBSOLETE = {"proposal_is_obsolete": True}
ACCEPTED = {"consent": Consent(accept_rewrite=True)}
ON_A_FORGE = {"pull_request_text": ("Title", "Text")}


def pull(state="open", *, upstream=TARGET, age=0, **more):
    body = with_section("", Record(upstream, TARGET, NOW - age), "")
    return {"pull_requests": (PullRequest(7, "url", state, "Title", body, TARGET, **more),)}


def snapshot(method="merge", settings=None, **given):
    """A patched fork, two commits behind. Each keyword goes to the part that has such a field."""

    def build(shape, **defaults):
        return shape(**defaults | {f.name: given[f.name] for f in fields(shape) if f.name in given})

    candidate = build(Candidate, commit=TARGET, landed=LANDED)
    return build(
        Snapshot,
        mirror=Mirror(fork="acme/project", method=method, **settings or {}),
        consent=Consent(),
        now=NOW,
        fork_branch=build(ForkBranch, name="main", tip=TIP, view=TIP, markers=Markers("main", {})),
        upstream_branch="main",
        target=TARGET,
        method=Method(method),
        bases=(BASE,),
        new_commits=2,
        own_commits=1,
        trial=build(Trial, candidate=candidate, title="Merge"),
    )


def steps(plan):
    return " ".join(type(action).__name__ for action in plan.actions)


@pytest.mark.parametrize(
    ("given", "outcome", "words", "actions", "lands"),
    [
        ({}, "proposed", "", "Push", True),
        (ON_A_FORGE, "proposed", "", "Push OpenPullRequest", True),
        (ON_A_FORGE | pull(upstream=BASE), "proposed", "", "Push EditPullRequest", True),
        ({"needs_no_upload": True}, "proposed", "", "AdvanceBranch Push", True),
        ({"method": "none"}, "proposed", "the method is none", "Push", False),
        ({"method": "auto"}, "proposed", "1 commit of its own", "Push", False),
        ({"method": "auto", "own_commits": 0}, "proposed", "", "Push", True),
        (NOTHING_NEW, "up-to-date", "every upstream commit", "", False),
        ({"changes_nothing": True}, "up-to-date", "would change no file", "", False),
        (NOTHING_NEW | pull(), "up-to-date", "", "", False),
        (NOTHING_NEW | pull() | OBSOLETE, "up-to-date", "", "ClosePullRequest", False),
        (NOTHING_NEW | PERSONS | {"later_commits": 1}, "held", "merge or delete", "", False),
        (pull(labels=frozenset(["Mirrorbot:Hold"])), "held", "label", "", False),
        (pull("closed"), "skipped", "closed unmerged", "", False),
        (pull("closed", upstream=BASE), "proposed", "", "Push", True),
        (pull("closed") | {"consent": Consent(redo=True)}, "proposed", "", "Push", True),
        (pull("closed") | {"method": "hardreset", "new_commits": 0}, "proposed", "", "", True),
        (UNDONE, "held", "--redo", "", False),
        (UNDONE | {"consent": Consent(redo=True)}, "proposed", "", "Push", True),
        ({"rewrite": REWRITE}, "held", "--accept-rewrite", "", False),
        (NOTHING_NEW | {"rewrite": REWRITE}, "held", "rewrote", "", False),
        ({"rewrite": REWRITE, "method": "hardreset"}, "proposed", "", "Push", True),
        ({"rewrite": REWRITE} | ACCEPTED, "proposed", "", "Push", True),
        ({"conflicts": (Conflict("a.txt", "content"),)}, "conflict", "a.txt", "Push", False),
        (PERSONS | {"files_with_markers": ("a.txt",)}, "held", "markers in a.txt", "Push", False),
        (PERSONS | {"method": "hardreset"}, "proposed", "a person's work", "Push", False),
        (PERSONS | {"method": "none", "later_commits": 3}, "held", "3 newer", "Push", False),
        ({"obstacle": "Not so."}, "held", "Not so.", "", False),
        ({"large_files": ("a",)}, "proposed", "", "CopyLargeFiles Push", True),
        ({"large_files": ("a",), "can_copy_large_files": False}, "held", "git-lfs", "", False),
    ],
)
def test_proposing(given, outcome, words, actions, lands):
    plan = plan_sync(snapshot(**given))
    assert (plan.outcome, steps(plan), plan.then_land) == (outcome, actions, lands)
    assert words in plan.reason
    pushes = [update for each in plan.actions if isinstance(each, Push) for update in each.updates]
    moved = {update.name for update in pushes if update.name.startswith("refs/heads/")}
    assert moved <= (set() if given.get("persons_proposal") else {"refs/heads/mirrorbot/main"})
    assert all(update.lease is not None for update in pushes)


@pytest.mark.parametrize(
    ("checks", "age", "unstable", "outcome", "words"),
    [
        ({}, 0, False, "synced", "Merged 2"),
        ({"passed": ("ci",), "expects_checks": True}, 0, False, "synced", ""),
        ({"pending": ("ci",)}, 9999, False, "waiting", "ci"),
        ({"failing": ("ci",), "pending": ("lint",)}, 0, False, "held", "ci"),
        ({"failing": ("ci",)}, 0, True, "synced", ""),
        ({"failing": ("ci",), "required": ("ci",)}, 0, True, "held", "ci"),
        ({"required": ("ci",), "passed": ("lint",)}, 599, False, "waiting", "to start: ci"),
        ({"required": ("ci",)}, 600, True, "held", "never started"),
        ({"expects_checks": True}, 599, False, "waiting", "to start"),
        ({"expects_checks": True}, 600, False, "synced", ""),
        ({"blockers": ("a review",)}, 0, True, "held", "a review"),
        ({"awaiting": ("the merge queue",)}, 0, False, "waiting", "the merge queue"),
    ],
)
def test_the_gate(checks, age, unstable, outcome, words):
    given = ON_A_FORGE | pull(age=age) | {"proposal_tip": TARGET}
    plan = plan_landing(
        snapshot(settings={"merge_unstable": unstable}, **given), Readiness(**checks)
    )
    assert (plan.outcome, steps(plan)) == (outcome, "LandPullRequest" * (outcome == "synced"))
    assert words in plan.reason
    assert (plan.retry_at is not None) == (outcome == "waiting")


@pytest.mark.parametrize(
    ("given", "saved"),
    [
        ({}, []),
        ({"method": "hardreset", "style": "reset"}, [TIP]),
        ({"method": "replay", "style": "reset"}, [TIP]),
        (PERSONS | {"method": "squash", "style": "squash"}, [THEIRS]),
    ],
)
def test_a_landing_is_one_push_with_its_lease_and_backup(given, saved):
    (push,) = plan_landing(snapshot(**given), None).actions
    (move,) = [update for update in push.updates if update.name == "refs/heads/main"]
    assert (move.new, move.lease) == (LANDED, TIP)
    assert [update.new for update in push.updates if "/backup/" in update.name] == saved
