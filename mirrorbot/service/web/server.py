"""Runs the web app on waitress, beside the scheduler."""

import logging
import socket
import threading
from contextlib import AbstractContextManager
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.service.running import RunningService
from mirrorbot.service.web.app import create_app
from mirrorbot.service.web.guard import CLOSED_FOR_WEBHOOKS, expects_proxy, is_loopback, page_token
from mirrorbot.service.web.webhook import LARGEST_PAYLOAD

_THREADS = 8
_IDLE_SECONDS = 30
_STOP_SECONDS = 2

_log = logging.getLogger(__name__)


class WebServer(AbstractContextManager["WebServer"]):
    """The HTTP server. It binds its port when made, and serves inside a `with` block."""

    def __init__(self, service: RunningService) -> None:
        config = service.config
        family, address = _resolve(config.web.host, config.web.port)
        local = is_loopback(address[0])
        has_token = page_token(config, required=not local) is not None
        if not has_token and expects_proxy(config):
            _log.warning(CLOSED_FOR_WEBHOOKS)
        listener = _listen(family, address)
        host, port = listener.getsockname()[:2]
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        self._channels: dict[int, Any] = {}
        self._server: Any = create_server(
            create_app(service, local=local),
            map=self._channels,
            sockets=[listener],
            threads=_THREADS,
            ident="mirrorbot",
            max_request_body_size=LARGEST_PAYLOAD,
            channel_timeout=_IDLE_SECONDS,
            # They are never trusted, but the guard needs to see that a proxy was here.
            clear_untrusted_proxy_headers=False,
        )
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="web", daemon=True)
        # It warns of every request that has to wait for a thread.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)

    def __enter__(self) -> "WebServer":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.task_dispatcher.shutdown(timeout=_STOP_SECONDS)
        self._stopping.set()
        self._server.pull_trigger()
        self._thread.join()
        wasyncore.close_all(self._channels)

    def _serve(self) -> None:
        """Answer requests until told to stop.

        Waitress's own loop ends only on a signal. select() cannot watch high descriptors.
        """
        while not self._stopping.is_set():
            wasyncore.loop(timeout=1, use_poll=True, map=self._channels, count=1)


def _resolve(host: str, port: int) -> tuple[socket.AddressFamily, tuple[Any, ...]]:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise UsageError(
            f"web.host {host!r} is not an address of this machine. Write one such as 127.0.0.1 "
            "or 0.0.0.0, and the port in web.port."
        ) from error
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    return family, address


def _listen(family: socket.AddressFamily, address: tuple[Any, ...]) -> socket.socket:
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise MirrorbotError(
            f"Cannot listen on {address[0]}, port {address[1]}: {cause}. "
            "Change web.host or web.port."
        ) from error
