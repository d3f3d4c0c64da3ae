import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from mirrorbot.errors import MirrorbotError
from mirrorbot.service.web import webhook
from mirrorbot.settings.secrets import UnsetSecret
from tests.support import payloads
from tests.support.web import SECRET, TOKEN, Desk, mirror, signed

PUSH = payloads.push("acme/app")


@pytest.fixture
def desk():
    return Desk(mirror("acme/app"), token=TOKEN, secret=SECRET)


def test_a_signed_delivery_is_queued_without_the_pages_token(desk):
    assert desk.client(local=False).post("/webhook", **signed(*PUSH)).status_code == 202
    assert desk.queued == ["acme/app"]


def test_a_payload_may_come_as_a_form(desk):
    body = urlencode({"payload": json.dumps(PUSH[1])}).encode()
    assert desk.client().post("/webhook", **signed("push", body)).status_code == 202


@pytest.mark.parametrize("signature", [None, "", "sha256=", "sha256=é", "sha1=0", "other", "stale"])
def test_any_other_signature_is_refused(desk, signature):
    post = signed(*PUSH, secret="another secret") if signature == "other" else signed(*PUSH)
    if signature is None:
        del post["headers"]["X-Hub-Signature-256"]
    elif signature == "stale":
        post["data"] += b" "
    elif signature != "other":
        post["headers"]["X-Hub-Signature-256"] = signature
    assert desk.client().post("/webhook", **post).status_code == 401
    assert desk.queued == []


@pytest.mark.parametrize("secret", ["no app", None, UnsetSecret(["HOOK_SECRET"])])
def test_without_a_secret_everything_is_refused(desk, secret):
    app = desk.config.app.model_copy(update={"webhook_secret": secret})
    desk.config = desk.config.model_copy(update={"app": None if secret == "no app" else app})
    answer = desk.client().post("/webhook", **signed(*PUSH, secret=""))
    assert (answer.status_code, desk.queued) == (403, [])
    assert "app.webhook_secret" in answer.text


def test_a_payload_past_the_limit_is_refused(desk):
    post = signed("push", b" " * (webhook.LARGEST_PAYLOAD + 1))
    assert desk.client().post("/webhook", **post).status_code == 413


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"null", b"{}", b"\xff", b"payload=", b"[" * 5000, b'{"ref": 1}'],
    ids=lambda body: repr(body[:10]),
)
def test_a_signed_payload_that_makes_no_sense_is_refused(desk, body):
    assert desk.client().post("/webhook", **signed("push", body)).status_code == 400


def test_redeliveries_are_ignored_even_when_they_come_at_once(desk):
    app, post = desk.client().application, signed(*PUSH)
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda _: app.test_client().post("/webhook", **post), range(8))
    assert sorted(answer.status_code for answer in answers) == [200] * 7 + [202]
    assert desk.queued == ["acme/app"]


@pytest.mark.parametrize(("fault", "status"), [(MirrorbotError("Down."), 503), (OSError(), 500)])
def test_a_delivery_that_was_not_accepted_can_be_redelivered(desk, monkeypatch, fault, status):
    def fail(_):
        raise fault

    client, post = desk.client(), signed(*PUSH, delivery="one")
    forged = signed(*PUSH, delivery="one", secret="another secret")
    assert client.post("/webhook", **forged).status_code == 401
    with monkeypatch.context() as patch:
        patch.setattr(desk, "request_sync", fail)
        assert client.post("/webhook", **post).status_code == status
    assert client.post("/webhook", **post).status_code == 202
    assert desk.queued == ["acme/app"]


def test_only_the_latest_deliveries_are_remembered():
    deliveries = webhook.Deliveries()
    assert all(deliveries.claim(str(n)) for n in range(webhook.DELIVERIES_REMEMBERED + 1))
    assert not deliveries.claim("1")
    assert deliveries.claim("0")
