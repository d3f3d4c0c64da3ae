import socket
import threading
from urllib.parse import urlsplit

import pytest
import requests

from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.service.web import WebServer
from mirrorbot.service.web.webhook import LARGEST_PAYLOAD
from mirrorbot.settings.secrets import UnsetSecret
from tests.support import payloads
from tests.support.web import SECRET, TOKEN, Desk, mirror, signed


def status_of(server, request):
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=10) as line:
        line.sendall(f"{request}\r\nHost: localhost\r\n\r\n".encode())
        return int(line.makefile().readline().split()[1])


def test_it_answers_and_then_gives_back_its_port_and_its_thread():
    desk = Desk(mirror("acme/app"), token=TOKEN, secret=SECRET)
    with requests.Session() as kept_open, WebServer(desk) as server:
        assert "acme/app" in kept_open.get(server.url, auth=("", TOKEN)).text
        kept_open.post(f"{server.url}/webhook", **signed(*payloads.push("acme/app")))
        port = urlsplit(server.url).port
        with pytest.raises(MirrorbotError, match=f"port {port}: Address already in use. Change"):
            WebServer(Desk(port=port))
    assert desk.queued == ["acme/app"]
    assert "web" not in [thread.name for thread in threading.enumerate()]
    with WebServer(Desk(port=port)) as again:
        assert again.url == server.url


def test_what_a_proxy_forwards_reaches_only_the_open_paths():
    with WebServer(Desk()) as server:
        assert status_of(server, "GET / HTTP/1.1") == 200
        assert status_of(server, "GET / HTTP/1.0") == 403
        assert status_of(server, "GET /metrics HTTP/1.1\r\nX-Forwarded-For: 192.0.2.1") == 403
        assert status_of(server, "GET /healthz HTTP/1.0\r\nX-Forwarded-For: 192.0.2.1") == 200


def test_an_oversized_body_is_refused_before_it_is_sent():
    with WebServer(Desk()) as server:
        request = f"POST /webhook HTTP/1.1\r\nContent-Length: {LARGEST_PAYLOAD + 1}"
        assert status_of(server, request) == 413


@pytest.mark.parametrize(
    ("web", "message"),
    [
        ({"host": "0.0.0.0"}, "Beyond loopback the status page needs web.token"),
        ({"host": "::"}, "Beyond loopback the status page needs web.token"),
        ({"token": "short"}, "at least 16 characters"),
        ({"token": UnsetSecret(["PAGE_TOKEN"])}, "needs PAGE_TOKEN from the environment"),
        ({"host": "two..dots"}, "is not an address of this machine"),
    ],
)
def test_it_refuses_to_start(web, message):
    with pytest.raises(UsageError, match=message):
        WebServer(Desk(**web))
