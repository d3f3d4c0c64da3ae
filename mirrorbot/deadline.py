"""Bounds the whole of an HTTP request.

The timeout of requests is for each address and each read, so a reply that trickles never meets it.
Here a request runs in a thread of its own, whose socket is shut when the time is up.
"""

import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import requests
from requests.adapters import HTTPAdapter

_Result = TypeVar("_Result")


def request(verb: str, url: str, *, timeout: float, **options: Any) -> requests.Response:
    """Do as `requests.request` does, in at most `timeout` seconds from first to last."""

    def send() -> requests.Response:
        with interruptible(requests.Session()) as session:
            return session.request(verb, url, timeout=timeout, **options)

    return within(timeout, send)


def within(seconds: float, send: Callable[[], _Result]) -> _Result:
    """Call `send`, which uses an `interruptible` session.

    Raises ConnectTimeout if nothing had been sent in time (and then nothing will be), and
    ReadTimeout otherwise.
    """
    attempt = _Attempt(send)
    attempt.start()
    attempt.join(seconds)
    if not attempt.outcome.done():
        error = requests.ReadTimeout if attempt.abandon() else requests.ConnectTimeout
        raise error(f"No whole reply came within {seconds:g} seconds.")
    result: _Result = attempt.outcome.result()
    return result


def interruptible(session: requests.Session) -> requests.Session:
    """Let `within` shut this session's sockets."""
    for scheme in ("http://", "https://"):
        session.mount(scheme, _Adapter())
    return session


class _Attempt(threading.Thread):
    def __init__(self, send: Callable[[], Any]) -> None:
        super().__init__(name="request", daemon=True)
        self.outcome: Future[Any] = Future()
        self._send = send
        self._guard = threading.Lock()
        self._socket: socket.socket | None = None
        self._is_abandoned = False

    def run(self) -> None:
        try:
            self.outcome.set_result(self._send())
        except BaseException as error:
            self.outcome.set_exception(error)

    def watch(self, connected: socket.socket) -> None:
        with self._guard:
            if self._is_abandoned:
                raise TimeoutError
            self._socket = connected

    def abandon(self) -> bool:
        """End the request, and say whether any of it may have been sent."""
        with self._guard:
            self._is_abandoned = True
        # Inside a TLS proxy's tunnel, the socket is a wrapper that cannot be shut.
        if shutdown := getattr(self._socket, "shutdown", None):
            with suppress(OSError):
                shutdown(socket.SHUT_RDWR)
        return self._socket is not None


class _Adapter(HTTPAdapter):
    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*arguments, **options)
        pool.ConnectionCls = _watched(type(pool).ConnectionCls)
        return pool


@cache
def _watched(connection_class: Any) -> type:
    """Derive a connection that shows its socket to the attempt before each write."""

    def send(self: Any, data: bytes) -> None:
        if self.sock is None:
            self.connect()
        if isinstance(attempt := threading.current_thread(), _Attempt):
            attempt.watch(self.sock)
        connection_class.send(self, data)

    return type(connection_class.__name__, (connection_class,), {"send": send})
