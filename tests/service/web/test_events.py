import pytest

from tests.support import payloads as sent
from tests.support.web import SECRET, Desk, mirror, result, signed

APP, LIB, PROJECT, PROPOSAL = "acme/app", "acme/lib", "origin/project", "mirrorbot/main"
BOT, OURS, REDISCOVER, EVERYONE = "Bot", "b" * 40, "account acme", "account None"


def test_each_event_queues_the_mirrors_that_it_concerns():
    desk = Desk(
        mirror(APP),  # Only its runs know its upstream.
        mirror(LIB, upstream="https://github.com/Origin/Project.git", tags=["v*"]),
        mirror("acme/lts", upstream=PROJECT, branch="lts", upstream_branch="stable"),
        mirror("acme/many", upstream=PROJECT, branches=["release/*:vendor/*"]),
        mirror("acme/chained", upstream=APP),
        mirror(None, name="watch", upstream=PROJECT, branch="next"),
        mirror("git@git.example.com:team/tool.git", name="tool", upstream="origin/tool"),
        secret=SECRET,
    )
    desk.record(result(APP, "waiting", upstream=PROJECT, merged_after=("a" * 40,)))
    held = result(APP, "held", after=OURS, proposal_commit=OURS)
    desk.record(held, result(LIB, after=OURS), result("acme/archived", "skipped"))
    cases = [
        (sent.push(PROJECT), [APP, LIB]),
        (sent.push(PROJECT, "refs/heads/stable"), ["acme/lts"]),
        (sent.push(PROJECT, "refs/heads/release/2"), ["acme/many"]),
        (sent.push(PROJECT, "refs/heads/next"), ["watch"]),
        (sent.push(PROJECT, "refs/heads/topic"), []),
        (sent.push(PROJECT, "refs/tags/v2"), [LIB]),
        (sent.push(PROJECT, "refs/tags/nightly"), []),
        (sent.push("other/project"), []),
        (sent.push("acme/archived"), []),
        (sent.push("team/tool", host="git.example.com"), ["tool"]),
        (sent.push("team/tool"), []),
        (sent.push("ACME/App"), [APP, "acme/chained"]),
        (sent.push(APP, f"refs/heads/{PROPOSAL}"), [APP]),
        (sent.push(APP, "refs/heads/topic"), []),
        (sent.push(APP, sender=BOT, after=OURS), ["acme/chained"]),
        (sent.push(APP, f"refs/heads/{PROPOSAL}", sender=BOT, after=OURS), []),
        (sent.push(LIB, sender=BOT), [LIB]),
        (sent.push(LIB, after=OURS), [LIB]),
        (sent.push(LIB, modified=[".github/pull.yml"], sender=BOT, after=OURS), [REDISCOVER]),
        (sent.push("acme/.github", modified=[".github/mirrorbot.yml"]), [REDISCOVER]),
        (sent.push(LIB, "refs/heads/topic", modified=[".github/pull.yml"]), []),
        (sent.push(LIB, forced=True), [LIB, REDISCOVER]),
        (sent.check_suite(APP, PROPOSAL), [APP]),
        (sent.check_suite(APP, PROPOSAL, "requested"), []),
        (sent.check_suite(APP, "topic"), []),
        (sent.check_suite(APP, None), [APP]),
        (sent.check_suite(LIB, None), []),
        (sent.check_run(APP, PROPOSAL), [APP]),
        (sent.check_run(APP, PROPOSAL, "created"), []),
        (sent.status(APP, "topic", PROPOSAL, state="failure"), [APP]),
        (sent.status(APP, PROPOSAL, state="pending"), []),
        (sent.status(APP), [APP]),
        (sent.pull_request(APP, "closed"), [APP]),
        (sent.pull_request(APP, "unlabeled"), [APP]),
        (sent.pull_request(APP, "submitted"), [APP]),
        (sent.pull_request(APP, "edited"), []),
        (sent.pull_request(APP, "closed", "topic"), []),
        (sent.pull_request(APP, "closed", "mirrorbot/other"), []),
        (sent.pull_request(APP, "closed", source="stranger/app"), []),
        (sent.repository(APP, "renamed"), [REDISCOVER]),
        (sent.repository(APP, "transferred"), [EVERYONE]),
        (sent.installation("suspend"), [REDISCOVER]),
        (sent.installation("added", "installation_repositories"), [REDISCOVER]),
        (("ping", {}), []),
    ]
    client = desk.client()
    for event, expected in cases:
        desk.queued, desk.accounts = [], []
        answer = client.post("/webhook", **signed(*event))
        assert desk.queued + [f"account {each}" for each in desk.accounts] == expected, event
        assert answer.status_code == (202 if expected else 200), event


@pytest.mark.parametrize("event", [sent.push(APP), sent.status(APP)], ids=["push", "status"])
def test_an_unreadable_database_is_not_taken_for_nothing_to_do(event):
    desk = Desk(mirror(APP), secret=SECRET)
    desk.damage_database()
    assert desk.client().post("/webhook", **signed(*event)).status_code == 503
