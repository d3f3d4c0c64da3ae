"""Each way that GitHub fails gives the right class of error, a cause and a remedy."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from mirrorbot.errors import MirrorbotError, NeedsPerson, RateLimited, TryLater
from mirrorbot.forges.github.api import GitHubApi
from mirrorbot.forges.github.forge import GitHubForge
from mirrorbot.forges.sites import environment_sites
from tests.forges.scene import WORKFLOW, Scene, locate


def failure(action, match):
    """The message of an error that ends a run as failed, not as waiting or held."""
    with pytest.raises(MirrorbotError, match=match) as raised:
        action()
    assert not isinstance(raised.value, TryLater | NeedsPerson)
    return str(raised.value)


def test_reads_without_a_token_and_names_the_variable_for_writes(on_github, fake, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    on_github.use_token(None)
    assert on_github.forge.describe().parent == "upstream/project"
    failure(on_github.open, "needs a token. Set GITHUB_TOKEN")
    assert fake.log("write") == []
    fake.create("acme/secret", private=True)
    failure(locate("acme/secret").forge.describe, "if it is private, set GITHUB_TOKEN")


def test_an_expired_token_names_its_variable(on_github, fake):
    fake.tokens[fake.token].expires = 0
    assert fake.token not in failure(on_github.listed, "Bad credentials. Set GITHUB_TOKEN")


def test_a_missing_permission_is_named(on_github, fake):
    on_github.open()
    on_github.use_token(fake.add_token(permissions={}))
    failure(on_github.open, "permission `pull_requests=write`")
    failure(on_github.land, "permission `contents=write`")
    assert len(on_github.forge.decorate(1, labels=["a", "b"], assignees=["c"], lock=True)) == 4


@pytest.mark.parametrize("style", ["merge", "fast-forward"])
def test_a_missing_workflows_permission_is_named(github, source, style):
    scene = Scene(github, source, WORKFLOW)
    scene.open()
    scene.use_token(github.fake.add_token(without=["workflows"]))
    if style == "fast-forward":
        # The proposal's own branch would exempt the file.
        scene.fork.state.pulls[0].lagging = True
        scene.fork.repo.git("update-ref", "refs/heads/mirrorbot/main", scene.start)
    failure(lambda: scene.land(style), "the `workflows` permission")
    assert scene.fork.tip() == scene.start


def test_actions_that_may_not_open_pull_requests_point_to_the_setting(on_github, fake):
    message = "GitHub Actions is not permitted to create or approve pull requests."
    fake.inject("fail", status=403, message=message)
    failure(on_github.open, "Settings > Actions")


def test_a_moved_repository_is_never_taken_for_success(on_github, fake):
    fake.move(on_github.fork.state, "other/renamed")
    failure(on_github.forge.describe, "acme/project has moved to other/renamed")
    failure(on_github.open, "acme/project has moved")
    assert on_github.fork.pulls() == []


def test_a_redirect_to_another_server_is_not_followed(on_github, fake):
    elsewhere = fake.url.replace("127.0.0.1", "localhost")
    fake.inject("fail", status=301, headers={"Location": f"{elsewhere}/api/v3/repos/acme/project"})
    failure(on_github.forge.describe, "redirects elsewhere")
    assert len(fake.requests) == 1


def test_an_archived_repository_needs_a_person(on_github):
    on_github.fork.state.archived = True
    assert on_github.forge.describe().archived
    with pytest.raises(NeedsPerson, match="Unarchive"):
        on_github.open()


@pytest.mark.parametrize("budget", range(5))
def test_the_rate_limit_is_never_mistaken_for_a_hidden_feature(on_github, fake, budget):
    on_github.open()
    on_github.use_token(secret := fake.add_token(limit=budget))
    with pytest.raises(RateLimited) as raised:
        on_github.readiness()
    assert raised.value.retry_at == fake.tokens[secret].reset


def test_a_secondary_limit_ends_the_run_at_once(on_github, fake):
    fake.writes_per_minute = 1
    on_github.open()
    with pytest.raises(RateLimited) as raised:
        on_github.forge.decorate(1, labels=["sync"])
    assert raised.value.retry_at == pytest.approx(time.time() + 60, abs=20)
    on_github.use_token(fake.add_token())
    fake.inject("fail", status=429)
    with pytest.raises(RateLimited):
        on_github.listed()
    assert len(fake.requests) == 3


@pytest.mark.parametrize("status", [403, 422])
def test_the_limit_on_creating_content_is_a_rate_limit(on_github, fake, status):
    fake.inject("fail", status=status, message="was submitted too quickly")
    with pytest.raises(RateLimited):
        on_github.open()


@pytest.mark.parametrize(
    "message",
    [
        "The `acme` organization has an IP allow list enabled",
        "Resource protected by organization SAML enforcement",
        "`acme` forbids access via a personal access token (classic)",
    ],
)
def test_an_owners_policy_is_not_blamed_on_a_permission(on_github, fake, message):
    fake.inject("fail", status=403, message=message)
    assert message in failure(on_github.listed, "policy that shuts out GITHUB_TOKEN")


def test_a_team_that_the_token_cannot_see_names_the_permission(on_github, fake):
    on_github.open()
    fake.inject("fail", status=422, message="Could not resolve to a node with the global id of 'T'")
    (warning,) = on_github.forge.decorate(1, reviewers=["acme/core"])
    assert "acme/core" in warning
    assert "`members=read`" in warning


@pytest.mark.parametrize(
    ("effect", "status"), [("fail", 502), ("fail", 503), ("fail", 504), ("lose", None)]
)
def test_a_read_is_sent_up_to_three_times(on_github, fake, effect, status):
    fake.inject(effect, status=status, times=2)
    assert on_github.listed() == []
    assert len(fake.requests) == 3


def test_a_read_that_keeps_failing_is_reported(on_github, fake):
    fake.inject("fail", times=99)
    failure(on_github.listed, "HTTP 502")
    assert len(fake.requests) == 3


def test_a_write_is_not_taken_for_a_query_by_the_end_of_its_path(on_github, fake):
    fake.inject("fail", match="write")
    failure(lambda: on_github.forge.advance_branch("graphql", on_github.commit), "HTTP 502")
    assert len(fake.requests) == 1


def test_a_silent_server_times_out(on_github, fake):
    fake.inject("hang")
    failure(locate("acme/project", timeout=timedelta(seconds=1)).forge.describe, "within 1 sec")
    assert len(fake.requests) == 1


@pytest.mark.parametrize("action", ["open", "land"])
def test_a_write_is_sent_once_whatever_happens_to_it(on_github, fake, action):
    if action == "land":
        on_github.open()
    before = len(fake.log("write"))
    fake.inject("fail", match="write")
    failure(getattr(on_github, action), "HTTP 502.*next run checks")
    fake.inject("lose", match="write")
    getattr(on_github, action)()
    assert len(fake.log("write")) == before + 2
    assert [pull.state for pull in on_github.fork.pulls()] == [
        "open" if action == "open" else "merged"
    ]


def test_a_lost_fast_forward_is_recognised(on_github, fake):
    on_github.open()
    fake.inject("lose", match="write")
    assert on_github.land("fast-forward") == on_github.fork.tip() == on_github.commit


def test_a_lost_reply_that_cannot_be_checked_says_so(on_github, fake):
    on_github.open()
    fake.inject("lose")
    failure(lambda: on_github.forge.edit_pull_request(1, "New", ""), "was lost.*next run checks")


def test_another_kind_of_server_is_named_as_such(on_github, fake):
    fake.inject("fail", status=200, times=2)
    failure(on_github.forge.describe, "not what a forge sends")
    failure(on_github.listed, "not what a forge sends")


@pytest.mark.parametrize(("field", "longest"), [("title", 256), ("body", 65536)])
def test_githubs_reason_for_a_refusal_is_passed_on(on_github, field, longest):
    failure(lambda: on_github.open(**{field: "x" * (longest + 1)}), f"{field} is too long")
    assert on_github.open(**{field: "x" * longest}).number == 1


def test_the_token_stays_out_of_pygithubs_debug_log(on_github, fake, caplog):
    with caplog.at_level(logging.DEBUG, logger="github"):
        on_github.forge.describe()
    assert "/repos/acme/project" in caplog.text
    assert fake.token not in caplog.text


def test_threads_keep_their_own_tokens_and_replies(fake):
    names = [f"acme/private-{number}" for number in range(8)]
    forges = []
    for name in names:
        fake.create(name, private=True)
        forges += [locate(name, fake.add_token(repositories={name})).forge for _ in range(5)]
    with ThreadPoolExecutor(8) as pool:
        described = list(pool.map(lambda forge: forge.describe().full_name, forges))
    assert described == sorted(names * 5)


def test_asks_for_the_token_at_every_request(on_github, fake):
    tokens = [fake.add_token(), fake.add_token()]
    api = GitHubApi(environment_sites()[0], iter(tokens).__next__)
    on_github.forge = GitHubForge(api, "acme/project")
    assert on_github.forge.describe() is on_github.forge.describe()
    on_github.listed()
    assert [fake.tokens[token].used for token in tokens] == [1, 1]


def test_pull_requests_that_are_switched_off_are_named(on_github):
    on_github.fork.state.has_pull_requests = False
    failure(on_github.listed, "Pull requests are switched off in acme/project.*--no-pull-request")
    failure(lambda: locate("acme/missing").forge.pull_requests("a", "b"), "cannot find")


def test_public_github_is_reached_at_its_own_address(on_github, fake, monkeypatch):
    monkeypatch.delenv("GITHUB_API_URL")
    monkeypatch.delenv("GITHUB_SERVER_URL")
    on_github.use_token(None)
    with fake.through_responses() as mock:
        assert on_github.open().number == 1
        assert mock.calls[0].request.url == "https://api.github.com:443/repos/acme/project/pulls"
