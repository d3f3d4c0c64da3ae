"""The gate and the planner are pure, so their decisions are tables."""

from dataclasses import fields

import pytest

from mirrorbot.forges.protocol import PullRequest, Readiness
from mirrorbot.results import Conflict, Resolution
from mirrorbot.settings.model import Method, Mirror
from mirrorbot.sync.build.builder import Build
from mirrorbot.sync.build.candidates import Candidate
from mirrorbot.sync.build.methods import METHODS
from mirrorbot.sync.build.ranges import Range
from mirrorbot.sync.build.upload import Upload
from mirrorbot.sync.context import Consent
from mirrorbot.sync.describe.description import Description
from mirrorbot.sync.describe.sentences import reason_for
from mirrorbot.sync.gate.decision import decide
from mirrorbot.sync.gate.evidence import Evidence
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.observe.observation import Observation, ProposalHolds
from mirrorbot.sync.observe.ownership import ForkWork
from mirrorbot.sync.observe.rewrites import Rewrite
from mirrorbot.sync.plan.halts import flaw, halt, plan_nothing
from mirrorbot.sync.plan.landing import plan_landing
from mirrorbot.sync.plan.proposing import plan_proposal
from mirrorbot.sync.plan.sync import Sync
from mirrorbot.sync.stored.body import Record, with_section
from mirrorbot.sync.stored.markers import Markers
from mirrorbot.sync.stored.state import State
from mirrorbot.sync.verify.verdicts import Verdict

BASE, TIP, TARGET, LANDED, THEIRS = (digit * 40 for digit in "12345")
NOW = 1_700_000_000
REWRITE = Rewrite(THEIRS, only_a_copy=False, former_tips=())
UNDONE = {
    "repeats_undone": True,
    "markers": Markers("main", {"refs/mirrorbot/undone/main": TARGET}),
}
PERSONS = {"proposal_holds": ProposalHolds.PERSONS_WORK, "commit": THEIRS, "proposal_tip": THEIRS}
NOTHING_NEW = {"candidate": None, "new_commits": 0}
REDO = {"consent": Consent(redo=True)}


def pull(state="open", *, upstream=TARGET, **more):
    body = with_section("", Record(upstream, TARGET, NOW), "")
    return {"pull_requests": (PullRequest(7, "url", state, "Title", body, TARGET, **more),)}


def sync(how="merge", settings=None, **given):
    """A patched fork, two commits behind. Each keyword goes to the part that has such a field."""

    def make(shape, **defaults):
        return shape(**defaults | {f.name: given[f.name] for f in fields(shape) if f.name in given})

    work = ForkWork([], [], 1)
    seen = make(
        Observation,
        mirror=Mirror(fork="acme/project", method=how, **settings or {}),
        consent=Consent(),
        now=NOW,
        fork_branch=make(ForkBranch, name="main", tip=TIP, view=TIP, markers=Markers("main", {})),
        upstream_branch="main",
        upstream_tip=TARGET,
        wanted=TARGET,
        method=Method(how),
    )
    build = make(
        Build,
        range=make(Range, target=TARGET, work=work, bases=(BASE,), new_commits=2),
        method=METHODS[seen.method],
        lands_by_itself=METHODS[seen.method].lands(work, persons_proposal=seen.persons_proposal),
        candidate=make(Candidate, commit=TARGET, landed=LANDED),
    )
    return Sync(seen, build, State(), make(Description), make(Upload))


def steps(actions):
    return " ".join(type(action).__name__ for action in actions)


@pytest.mark.parametrize(
    ("given", "outcome", "words"),
    [
        ({}, None, ""),
        (NOTHING_NEW | PERSONS | {"later_commits": 1}, "held", "merge or delete"),
        (pull(labels=frozenset(["Mirrorbot:Hold"])), "held", "label"),
        (pull("closed"), "skipped", "closed unmerged"),
        (pull("closed", upstream=BASE), None, ""),
        (pull("closed") | REDO, None, ""),
        (pull("closed") | {"how": "hardreset", "new_commits": 0}, None, ""),
        (UNDONE, "held", "--redo"),
        (UNDONE | REDO, None, ""),
        ({"rewrite": REWRITE}, "held", "--accept-rewrite"),
        (NOTHING_NEW | {"rewrite": REWRITE}, "held", "rewrote"),
        ({"rewrite": REWRITE, "how": "hardreset"}, None, ""),
        ({"rewrite": REWRITE, "consent": Consent(accept_rewrite=True)}, None, ""),
        ({"conflicts": {"a.txt": "content"}}, "conflict", "a.txt"),
        (PERSONS | {"files_with_markers": ("a.txt",)}, "held", "markers in a.txt"),
        (PERSONS | {"how": "none", "later_commits": 3}, "held", "3 newer"),
        ({"obstacle": "Not so."}, "held", "Not so."),
    ],
)
def test_what_stops_a_sync_before_the_gate(given, outcome, words):
    planned = sync(**given)
    stop = halt(planned) or flaw(planned)
    assert (stop and stop.outcome) == outcome
    assert not stop or words in reason_for(stop, planned.seen, planned.build, State())


@pytest.mark.parametrize(
    ("given", "words", "actions"),
    [
        (NOTHING_NEW, "every upstream commit", ""),
        ({"changes_nothing": True}, "would change no file", ""),
        (NOTHING_NEW | pull(), "", ""),
        (NOTHING_NEW | pull() | {"proposal_is_covered": True}, "", "ClosePullRequest"),
    ],
)
def test_with_nothing_to_propose(given, words, actions):
    plan = plan_nothing(sync(**given))
    assert (plan.outcome, steps(plan.actions), words in plan.reason) == (
        "up-to-date",
        actions,
        True,
    )


@pytest.mark.parametrize(
    ("given", "actions", "moved"),
    [
        ({}, "Push", {"refs/heads/mirrorbot/main"}),
        ({"is_in_network": True}, "AdvanceBranch Push", {"refs/heads/mirrorbot/main"}),
        (PERSONS, "Push", set()),
    ],
)
def test_proposing_moves_only_the_bots_own_branch_under_a_lease(given, actions, moved):
    plan = plan_proposal(sync(**given))
    assert steps(plan) == actions
    assert {u.name for u in plan[-1].updates if u.name.startswith("refs/heads/")} == moved
    assert all(update.lease is not None for update in plan[-1].updates)


def cause_of(checks, *, age=0, trusts=(), verdict=None, skips_ci=False, lands=True, **settings):
    stops = {t: Conflict(t, "content", resolution=Resolution("rule", t, None)) for t in trusts}
    evidence = Evidence(Readiness(**checks), verdict, NOW - age, skips_ci)
    candidate = Candidate(TARGET, LANDED, stops=stops)
    stop = decide(Mirror(**settings), candidate, evidence, NOW, lands_by_itself=lands).stop
    return stop and stop.cause


CI, PASSED = ("ci",), {"passed": ("ci",)}
UNREVIEWED = "resolutions-need-review"


@pytest.mark.parametrize(
    ("checks", "given", "cause"),
    [
        ({}, {}, None),
        (PASSED | {"expects_checks": True}, {}, None),
        ({"pending": CI}, {"age": 9999}, "checks-pending"),
        ({"failing": CI, "pending": ("lint",)}, {}, "checks-failed"),
        ({"failing": CI}, {"merge_unstable": True}, None),
        ({"failing": CI, "required": CI}, {"merge_unstable": True}, "checks-failed"),
        ({"required": CI, "passed": ("lint",)}, {"age": 599}, "checks-expected"),
        ({"required": CI}, {"age": 600, "merge_unstable": True}, "checks-never-started"),
        ({"expects_checks": True}, {"age": 599}, "checks-expected"),
        ({"expects_checks": True}, {"age": 600}, None),
        ({"expects_checks": True}, {"skips_ci": True}, None),
        ({"required": CI}, {"skips_ci": True}, "checks-expected"),
        ({"blockers": ("a review",)}, {"merge_unstable": True}, "needs-review"),
        ({"awaiting": ("the merge queue",), "has_merge_queue": True}, {}, "merge-queue"),
        (PASSED, {"lands": False}, "needs-merge"),
        (PASSED, {"verify": "make"}, "command-pending"),
        (
            PASSED,
            {"verify": "make", "verdict": Verdict(False, ""), "lands": False},
            "verify-failed",
        ),
        ({"failing": CI}, {"verify": "make", "verdict": Verdict(True, "")}, "checks-failed"),
        (PASSED, {"trusts": ["sure"]}, UNREVIEWED),
        ({}, {"trusts": ["sure"], "resolutions": "land-sure"}, None),
        (PASSED, {"trusts": ["sure", "review"], "resolutions": "land-sure"}, UNREVIEWED),
        (PASSED, {"trusts": ["review"], "resolutions": "land-checked"}, None),
        ({}, {"trusts": ["review"], "resolutions": "land-checked"}, UNREVIEWED),
        (
            PASSED | {"skipped": CI},
            {"trusts": ["review"], "resolutions": "land-checked"},
            UNREVIEWED,
        ),
        ({"pending": CI}, {"trusts": ["review"], "resolutions": "land-checked"}, "checks-pending"),
    ],
)
def test_the_gate(checks, given, cause):
    assert cause_of(checks, **given) == cause


@pytest.mark.parametrize(
    ("given", "saved"),
    [
        ({}, []),
        ({"rewrites_branch": True}, [TIP]),
        ({"how": "hardreset", "style": "reset"}, [TIP]),
        (PERSONS | {"how": "squash", "style": "squash"}, [THEIRS]),
    ],
)
def test_a_landing_is_one_push_with_its_lease_and_backup(given, saved):
    planned = sync(**given)
    (push,) = plan_landing(planned, planned.seen.fork_branch, None, State()).actions
    (move,) = [update for update in push.updates if update.name == "refs/heads/main"]
    assert (move.new, move.lease) == (LANDED, TIP)
    assert [update.new for update in push.updates if "/backup/" in update.name] == saved
