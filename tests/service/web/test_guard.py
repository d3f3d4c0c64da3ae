import pytest

from tests.support.web import SAME_ORIGIN, SECRET, TOKEN, Desk, mirror

BEARER = {"Authorization": f"Bearer {TOKEN}"}
SYNC = "/sync?name=acme/app"


def test_with_a_token_only_what_tells_nothing_is_open():
    client = Desk(mirror("acme/app"), token=TOKEN).client()
    answered = {
        rule.rule
        for rule in client.application.url_map.iter_rules()
        if client.open(rule.rule, method=max(rule.methods - {"OPTIONS"})).headers.get(
            "WWW-Authenticate", ""
        )[:5]
        != "Basic"
    }
    assert answered == {"/healthz", "/webhook", "/static/<path:filename>"}


@pytest.mark.parametrize(
    ("given", "status"),
    [
        ({"auth": ("anyone", TOKEN)}, 200),
        ({"headers": BEARER}, 200),
        ({"headers": BEARER | {"Host": "bot.example.com", "X-Forwarded-For": "192.0.2.1"}}, 200),
        ({"auth": (TOKEN, "")}, 401),
        ({"auth": ("anyone", "pässword")}, 401),
        ({"headers": {"Authorization": f"Bearer {TOKEN[:-1]}"}}, 401),
        ({"headers": {"Authorization": "Basic !"}}, 401),
        ({"query_string": {"token": TOKEN}}, 401),
    ],
)
def test_the_token_is_taken_only_from_the_header(given, status):
    answer = Desk(mirror("acme/app"), token=TOKEN).client(local=False).get("/", **given)
    assert answer.status_code == status
    assert ("acme/app" in answer.text) == (status == 200)
    assert TOKEN not in answer.text


def test_a_reload_changes_the_token_and_never_opens_the_page():
    desk = Desk(token=TOKEN)
    client = desk.client(local=False)
    desk.reload(token="a-token-that-is-newer")
    assert client.get("/", headers=BEARER).status_code == 401
    assert client.get("/", auth=("", "a-token-that-is-newer")).status_code == 200
    desk.reload(token=None)
    assert client.get("/").status_code == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8080"}, 200),
        ({"Host": "127.0.0.1:8080"}, 200),
        ({"Host": "[::1]:8080"}, 200),
        ({"Host": "rebound.example.invalid:8080"}, 403),
        ({"Host": "localhost.example.invalid"}, 403),
        ({"Host": "127.0.0.1.example.invalid"}, 403),
        ({"X-Forwarded-For": "127.0.0.1"}, 403),
        ({"Forwarded": "for=192.0.2.1"}, 403),
        ({"Via": "1.1 proxy"}, 403),
        ({"X-Real-IP": "192.0.2.1"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}, 200),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"}, 403),
    ],
)
def test_without_a_token_only_direct_visits_are_answered(headers, status):
    assert Desk().client().get("/", headers=headers).status_code == status


@pytest.mark.parametrize(
    ("headers", "is_queued"),
    [
        (SAME_ORIGIN, True),
        ({"Origin": "http://localhost"}, True),
        (BEARER, True),
        ({}, False),
        ({"Origin": "null"}, False),
        ({"Origin": "http://localhost:3000"}, False),
        ({"Sec-Fetch-Site": "same-site", "Origin": "http://localhost"}, False),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}, False),
    ],
)
def test_a_signed_in_browser_syncs_only_from_the_page(headers, is_queued):
    desk = Desk(mirror("acme/app"), token=TOKEN)
    auth = None if headers is BEARER else ("anyone", TOKEN)
    answer = desk.client().post(SYNC, headers=headers, auth=auth)
    assert (answer.status_code, desk.queued) == ((303, ["acme/app"]) if is_queued else (403, []))


def test_where_webhooks_come_in_even_a_direct_visit_needs_a_token():
    desk = Desk(secret=SECRET)
    client = desk.client()
    assert [client.get(path).status_code for path in ("/", "/metrics", "/healthz")] == [
        403,
        403,
        200,
    ]
    assert "Set web.token" in client.get("/").text
    desk.reload(token=TOKEN)
    assert client.get("/", headers=BEARER).status_code == 200


def test_following_a_link_never_syncs():
    desk = Desk(mirror("acme/app"))
    assert (desk.client().get(SYNC, headers=SAME_ORIGIN).status_code, desk.queued) == (405, [])


@pytest.mark.parametrize("path", ["/", "/nowhere", "/metrics"])
def test_no_answer_may_run_scripts_or_be_framed(path):
    policy = Desk().client().get(path).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "script" not in policy
