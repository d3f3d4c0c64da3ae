"""The outbox against Slack and a webhook receiver."""

import hmac
import json
import socket
import time
import uuid

import pytest
import requests
import responses

from mirrorbot.delivery.destinations.slack import SlackBot
from mirrorbot.delivery.sending import Urgency, send_pending
from mirrorbot.render.slack import pack_messages
from mirrorbot.store.records import Post
from tests.fakes.slack import TOKEN, broken_limit
from tests.support.digests import destination_named, open_store

BY_HAND = Urgency(skip_back_off=True)


@pytest.fixture
def store():
    with open_store() as store:
        yield store


def queue(store, text="news", details="", parts=None, format="slack"):
    parts = parts or pack_messages("Digest", text, details)
    post = Post("team", uuid.uuid4().hex, format, parts, time.time())
    assert store.cursors.move(store.cursors.read("team"), {}, post, time.time())
    return post


def send(store, urgency=BY_HAND, timeout=5, **destination):
    return send_pending(destination_named("team", timeout, **destination), store.outbox, urgency)


def bot(slack, token=TOKEN):
    return {"slack_channel": "#forks", "slack_token": token, "slack_api_url": slack.api_url}


def test_a_short_retry_after_is_sat_out_and_the_thread_goes_on(store, slack):
    queue(store, details="areas")
    slack.faults.extend([None, "429"])

    sent = send(store, Urgency(patience=5), **bot(slack))

    assert (sent.posts, sent.kept) == (1, [])
    assert [message.thread for message in slack.messages] == [None, slack.messages[0].ts]


def test_a_long_retry_after_holds_even_a_run_by_hand(store, slack):
    queue(store)
    slack.retry_after = 600
    slack.faults.append("429")

    for _ in range(2):
        assert (
            "HTTP 429" in send(store, Urgency(True, 5), slack_webhook=slack.webhook).kept[0].error
        )
    assert len(slack.requests) == 1
    assert store.outbox.pending()[0].retry_at == pytest.approx(time.time() + 600, abs=30)


def test_failures_back_off_and_posts_keep_their_order(store, slack):
    queue(store, "first")
    queue(store, "second")
    waits = []
    for _ in range(9):
        slack.faults.append("500")
        send(store, slack_webhook=slack.webhook)
        waits.append(round((store.outbox.pending()[0].retry_at - time.time()) / 30))
    assert waits == [1, 2, 4, 8, 16, 32, 64, 120, 120]
    assert send(store, Urgency(), slack_webhook=slack.webhook).posts == 0

    assert send(store, slack_webhook=slack.webhook).posts == 2
    assert slack.text == "Digest\nfirst\nDigest\nsecond"


@pytest.mark.parametrize("fault", ["500", "429"])
def test_a_clock_that_is_set_back_stalls_no_retry(store, slack, fault, monkeypatch):
    queue(store)
    slack.retry_after = 0
    slack.faults.append(fault)
    real = time.time
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: real() + 365 * 86400)
        send(store, slack_webhook=slack.webhook)
    slack.forget_limits()
    assert send(store, Urgency(), slack_webhook=slack.webhook).posts == 1


def test_slack_gets_one_message_a_second(store, slack, monkeypatch):
    monkeypatch.setattr(SlackBot, "pause", SlackBot.__base__.pause)
    queue(store, details="areas")
    send(store, **bot(slack))
    assert slack.messages[1].at - slack.messages[0].at >= 1


def test_a_post_refused_for_its_content_is_kept_and_overtaken(store, slack):
    refused = queue(store, "first")
    queue(store, "second")
    slack.faults.append("invalid_blocks")

    assert send(store, **bot(slack)).posts == 1
    assert [post.key for post in store.outbox.pending()] == [refused.key]


def test_a_200_that_is_not_ok_is_a_failure(store, slack):
    queue(store)
    [kept] = send(store, **bot(slack, "xoxb-revoked-token")).kept
    assert kept.error == "Slack refused the post (HTTP 200 invalid_auth); check slack_token."
    assert len(store.outbox.pending()) == 1


@pytest.mark.parametrize(("fault", "copies"), [("hang", 1), ("lose", 2)])
def test_only_an_unknown_outcome_doubles_a_message(store, slack, fault, copies):
    queue(store)
    slack.faults.append(fault)

    assert "did not answer" in send(store, timeout=0.2, slack_webhook=slack.webhook).kept[0].error
    assert send(store, slack_webhook=slack.webhook).posts == 1
    assert len(slack.messages) == copies


def test_no_error_or_log_holds_the_url(store, slack, caplog):
    caplog.set_level("DEBUG")
    queue(store)
    errors = []
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for host in (slack.url, f"http://127.0.0.1:{deaf.getsockname()[1]}", "http://[bad"):
            errors += [send(store, slack_webhook=f"{host}/hidden-path").kept[0].error]
    requests.post(f"{slack.url}/in-the-open", "{}")

    assert "hidden" not in f"{errors} {caplog.text}"
    assert "in-the-open" in caplog.text
    assert errors[1] == "Slack could not be reached (Connection refused)."


@pytest.mark.parametrize(
    ("key", "status", "body", "error"),
    [
        ("slack_webhook", 200, "ok", None),
        ("slack_webhook", 200, "<!DOCTYPE html><p>Sign in", "was a web page"),
        ("slack_webhook", 302, "", "redirects are not followed"),
        ("slack_webhook", 500, "rollup_error", "failed on the post"),
        ("slack_webhook", 404, "no_team", "mistyped"),
        ("webhook", 200, '{"ok": false, "error": "invalid_auth"}', None),
        ("webhook", 401, "invalid_auth", "refused the post (HTTP 401)."),
    ],
)
def test_each_destination_reads_a_reply_by_its_own_rules(store, slack, key, status, body, error):
    queue(store, parts=[{}], format="json" if key == "webhook" else "slack")
    with responses.RequestsMock() as replies:
        replies.post(slack.webhook, body=body, status=status, headers={"Location": slack.url})
        sent = send(store, **{key: slack.webhook})

    assert sent.posts == (error is None)
    assert error is None or error in sent.kept[0].error


def test_a_webhook_is_signed_and_a_repeat_has_the_same_id(store, slack):
    post = queue(store, parts=[{"schema": 1}], format="json")
    slack.faults.append("500")
    for _ in range(2):
        send(store, webhook=f"{slack.url}/receiver", webhook_secret="signing key")

    assert store.outbox.pending() == []
    assert len(slack.requests) == 2
    for headers, body in slack.requests:
        signature = hmac.new(b"signing key", body, "sha256").hexdigest()
        assert headers["X-Mirrorbot-Signature-256"] == f"sha256={signature}"
        assert headers["X-Mirrorbot-Delivery"] == json.loads(body)["id"] == post.key


def test_a_post_made_for_another_kind_of_destination_is_not_sent(store, slack):
    queue(store)
    assert "made for a slack destination" in send(store, markdown="digest.md").kept[0].error


@pytest.mark.parametrize(
    ("kind", "length", "count"),
    [("header", 151, 1), ("section", 3001, 1), ("section", 1, 51), ("section", 3000, 5)],
)
def test_the_fake_enforces_slacks_limits(kind, length, count):
    def payload(length, count):
        return {"blocks": [{"type": kind, "text": {"text": "x" * length}}] * count}

    assert broken_limit(payload(length, count))
    assert not broken_limit(payload(length - (count == 1), max(count - 1, 1)))


@pytest.mark.parametrize(
    "code",
    [
        "cannot_reply_to_message",
        "restricted_action_thread_locked",
        "restricted_action_non_threadable_channel",
    ],
)
def test_a_thread_that_takes_no_reply_holds_up_no_digest(store, slack, code):
    queue(store, "first", details="areas")
    queue(store, "second")
    slack.faults.extend([None, code])

    assert send(store, **bot(slack)).posts == 2
    assert slack.text == "Digest\nfirst\nareas\nDigest\nsecond"
    assert slack.messages[1].thread is None
