"""Receives GitHub's deliveries: checks, queues and answers. The work itself happens later."""

import hashlib
import hmac
import json
import logging
import threading
from collections import OrderedDict
from collections.abc import Callable
from enum import Enum
from urllib.parse import parse_qs

from flask import Response, request
from prometheus_client import Counter
from werkzeug.exceptions import RequestEntityTooLarge

from mirrorbot.errors import MirrorbotError
from mirrorbot.service.running import RunningService
from mirrorbot.service.web.events import HANDLERS, Event, Work
from mirrorbot.service.web.overview import Overview
from mirrorbot.settings.secrets import UnsetVariable, reveal

LARGEST_PAYLOAD = 25 * 2**20
"""GitHub sends nothing larger."""
DELIVERIES_REMEMBERED = 20_000

_log = logging.getLogger(__name__)


class WebhookReply(Enum):
    QUEUED = 202, "Queued."
    IGNORED = 200, "Nothing to do."
    REPEATED = 200, "This delivery was accepted before."
    MALFORMED = 400, "This is not a delivery as GitHub sends them."
    BAD_SIGNATURE = 401, "The signature does not match app.webhook_secret."
    NO_SECRET = 403, "Webhooks are off until app.webhook_secret is set."
    TOO_LARGE = 413, "The payload is over 25 MB."
    FAILED = 503, "The work could not be queued; the log says why. Redeliver it later."


class Deliveries:
    """The latest ids that were accepted, or are being handled right now."""

    def __init__(self) -> None:
        self._ids: OrderedDict[int, None] = OrderedDict()
        self._lock = threading.Lock()

    def claim(self, delivery: str) -> bool:
        with self._lock:
            if hash(delivery) in self._ids:
                return False
            self._ids[hash(delivery)] = None
            if len(self._ids) > DELIVERIES_REMEMBERED:
                self._ids.popitem(last=False)
            return True

    def release(self, delivery: str) -> None:
        with self._lock:
            self._ids.pop(hash(delivery), None)


class Receiver:
    def __init__(
        self, service: RunningService, overview: Callable[[], Overview], count: Counter
    ) -> None:
        self._service, self._overview, self._count = service, overview, count
        self._deliveries = Deliveries()

    def receive(self) -> Response:
        event = request.headers.get("X-GitHub-Event", "")
        answer = self._refusal() or self._accept_once(event)
        self._count.labels(event if event in HANDLERS else "other", answer.name.lower()).inc()
        status, text = answer.value
        return Response(f"{text}\n", status, mimetype="text/plain")

    def _refusal(self) -> WebhookReply | None:
        app = self._service.config.app
        try:
            secret = (reveal(app.webhook_secret if app else None) or "").strip()
        except UnsetVariable as error:
            _log.warning("A webhook was refused. %s", error)
            return WebhookReply.NO_SECRET
        if not secret:
            return WebhookReply.NO_SECRET
        try:
            expected = hmac.new(secret.encode(), request.get_data(), hashlib.sha256).hexdigest()
        except RequestEntityTooLarge:
            return WebhookReply.TOO_LARGE
        given = request.headers.get("X-Hub-Signature-256", "")
        if hmac.compare_digest(given.encode(), f"sha256={expected}".encode()):
            return None
        _log.warning("A webhook was refused: its signature does not match app.webhook_secret.")
        return WebhookReply.BAD_SIGNATURE

    def _accept_once(self, event: str) -> WebhookReply:
        delivery = request.headers.get("X-GitHub-Delivery")
        if not (event and delivery):
            return WebhookReply.MALFORMED
        if not self._deliveries.claim(delivery):
            return WebhookReply.REPEATED
        answer = WebhookReply.FAILED
        try:
            answer = self._accept(event, delivery)
        except MirrorbotError as error:
            _log.error("The %s delivery %.40s was not queued. %s", event, delivery, error)
        finally:
            if answer not in (WebhookReply.QUEUED, WebhookReply.IGNORED):
                self._deliveries.release(delivery)
        return answer

    def _accept(self, event: str, delivery: str) -> WebhookReply:
        if event not in HANDLERS:
            return WebhookReply.IGNORED
        try:
            work = HANDLERS[event](Event(_payload(), self._overview))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            _log.warning("The %s delivery %.40s cannot be read: %.200r", event, delivery, error)
            return WebhookReply.MALFORMED
        if work == Work():
            return WebhookReply.IGNORED
        for account in work.accounts:
            self._service.request_discovery(account)
        if work.mirrors:
            self._service.request_sync(sorted(work.mirrors))
        _log.info("Queued work for the event %s.", event, extra={"delivery": delivery[:40]})
        return WebhookReply.QUEUED


def _payload() -> dict[str, object]:
    body = request.get_data()
    # A repository's own webhook is a form unless it is set to JSON.
    text = parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body
    return {**json.loads(text)}
