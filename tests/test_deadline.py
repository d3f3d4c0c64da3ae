"""`timeout` bounds a whole request, however the server drags it out."""

import socket
import threading
import time
from contextlib import suppress

import pytest
import requests

from mirrorbot import deadline
from mirrorbot.forges.api import NoAnswer
from mirrorbot.forges.gitea.api import GiteaApi
from mirrorbot.forges.github.api import GitHubApi
from mirrorbot.forges.sites import make_site

BEGINNINGS = {
    "headers": b"HTTP/1.1 200 OK\r\nX-Slow: ",
    "body": b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n",
}


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(10)
        yield server


def url_of(listener):
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


def trickle(listener, beginning, hung_up):
    with listener.accept()[0] as client, suppress(OSError):
        client.recv(65536)
        client.sendall(beginning)
        for _ in range(1000):
            client.sendall(b" ")
            time.sleep(0.02)
        return
    hung_up.set()


@pytest.mark.parametrize("part", BEGINNINGS)
@pytest.mark.parametrize(("kind", "api_class"), [("github", GitHubApi), ("gitea", GiteaApi)])
def test_a_trickling_reply_is_cut_off(listener, part, kind, api_class):
    hung_up = threading.Event()
    threading.Thread(target=trickle, args=(listener, BEGINNINGS[part], hung_up)).start()
    api = api_class(make_site(kind, url_of(listener)), lambda: "token", timeout=0.4)
    with pytest.raises(NoAnswer, match=r"did not answer within 0\.4 seconds"):
        api.call("GET", "/repos/acme/project", subject="acme/project")
    assert hung_up.wait(10)


def test_a_request_that_connects_too_late_is_never_sent(listener, monkeypatch):
    given_up, look_up = threading.Event(), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda *name: given_up.wait() and look_up(*name))
    with pytest.raises(requests.ConnectTimeout):
        deadline.request("POST", url_of(listener), timeout=0.05, data=b"news")
    given_up.set()
    with listener.accept()[0] as client:
        assert client.recv(100) == b""
