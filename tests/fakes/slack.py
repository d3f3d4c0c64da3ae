"""Slack on loopback: an incoming webhook and chat.postMessage, with Slack's limits.

Put faults in `faults`; each request takes the next one:

    "429"    rate limited, with Retry-After     "500"   a server error, nothing posted
    "hang"   no answer, nothing posted          "lose"  posted, but no answer
    a code   refused with that Slack error      a function  called, and then posted as usual
"""

import json
import re
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "xoxb-0000-test-token-0000"
WEBHOOK_PATH = "/services/T000/B000/s3cr3tpath0000"
_BURST = 10
_ACTIVE_MARKUP = re.compile(r"<(?!https?://[^<>|]+\|[^<>]*>)|(?<!\w)@(here|channel|everyone)")


@dataclass
class Message:
    payload: dict
    ts: str
    at: float = field(default_factory=time.monotonic)

    @property
    def thread(self):
        return self.payload.get("thread_ts")

    @property
    def text(self):
        return "\n".join(block["text"]["text"] for block in self.payload["blocks"])


def _length(text):
    return len(text.encode("utf-16-le")) // 2


def broken_limit(payload):
    """The error that Slack would answer with, if any."""
    blocks = payload.get("blocks", [])
    if not blocks and not payload.get("text"):
        return "no_text"
    if _length(payload.get("text", "")) > 40_000:
        return "msg_too_long"
    longest = {"header": 150, "section": 3000}
    if len(blocks) > 50 or not all(
        0 < _length(block["text"]["text"]) <= longest[block["type"]] for block in blocks
    ):
        return "invalid_blocks"
    return "msg_blocks_too_long" if len(json.dumps(blocks)) > 13_000 else None


def pings_or_disguises(payload, allowed=()):
    """Whether the text has any markup besides a plain link and the allowed mentions."""
    text = "\n".join(block["text"]["text"] for block in payload["blocks"])
    for mention in allowed:
        text = text.replace(mention, "")
    return bool(_ACTIVE_MARKUP.search(text))


class FakeSlack:
    def __init__(self, retry_after=1):
        self.retry_after = retry_after
        self.faults = deque()
        self.mentionable = ()
        """The mentions that the operator has asked for, such as `<@U01>`."""
        self.messages = []
        self.requests = []
        """The headers and body of everything that was sent."""
        self.received = []
        """What /receiver has accepted."""
        self.complaints = []
        """What a well-behaved client never does."""
        self._closed_until = {}
        self._recent = deque(maxlen=_BURST)
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.slack = self
        self._server.handle_error = lambda *_: None  # Tests kill the client mid-request.
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.webhook, self.api_url = self.url + WEBHOOK_PATH, f"{self.url}/api"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def text(self):
        return "\n".join(message.text for message in self.messages)

    def forget_limits(self):
        self._closed_until.clear()

    def answer(self, path, headers, body):
        """The status, the error code or None, and the message's ts. None for no answer."""
        with self._lock:
            self.requests.append((headers, body))
            if time.time() < self._closed_until.get(path, 0):
                self.complaints.append("ignored Retry-After")
            fault = self.faults.popleft() if self.faults else None
            if len(self._recent) == _BURST and time.time() - self._recent[0] < 1:
                fault = fault or "429"
            if fault == "429":
                self._closed_until[path] = time.time() + self.retry_after
        if callable(fault):
            fault = fault()
        if fault == "429":
            return 429, "ratelimited", None
        if fault == "500":
            return 500, "rollup_error", None
        if fault not in (None, "lose", "hang"):
            return (400 if fault.startswith("invalid_") else 404), fault, None
        answer = None if fault == "hang" else self._post(path, headers, json.loads(body))
        if fault:
            self._closing.wait(30)
            return None
        return answer

    def _post(self, path, headers, payload):
        if path == "/api/chat.postMessage":
            if headers.get("Authorization") != f"Bearer {TOKEN}":
                return 401, "invalid_auth", None
            if not payload.get("channel"):
                return 404, "channel_not_found", None
        elif path == "/receiver":
            self.received.append(payload)
            return 200, None, None
        elif path != WEBHOOK_PATH:
            return 404, f"<html>Cannot POST {path}</html>", None
        if error := broken_limit(payload):
            self.complaints.append(error)
            return 400, error, None
        if pings_or_disguises(payload, self.mentionable):
            self.complaints.append("active markup")
        with self._lock:
            parents = {message.ts for message in self.messages if not message.thread}
            if payload.get("thread_ts") not in {None, *parents}:
                self.complaints.append("replied to no message")
            self._recent.append(time.time())
            self.messages.append(Message(payload, f"1700000000.{len(self.messages):06d}"))
            return 200, None, self.messages[-1].ts


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        slack = self.server.slack
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if (answer := slack.answer(self.path, self.headers, body)) is None:
            return
        status, error, ts = answer
        text = error or "ok"
        if self.path.startswith("/api/") and status != 500:
            text = json.dumps({"ok": False, "error": error} if error else {"ok": True, "ts": ts})
            status = 429 if status == 429 else 200
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", str(slack.retry_after))
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
