"""The connection to Redis, and Celery's settings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qs, parse_qsl, unquote, urlsplit

from celery import Celery
from kombu.exceptions import KombuError
from kombu.utils.scheduling import round_robin_cycle
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.redaction import remember_secret
from mirrorbot.settings.model import Config
from mirrorbot.settings.secrets import reveal

TASK = "mirrorbot.job"
COMMON_QUEUE = "mirrorbot:jobs"
DUE = "mirrorbot_due"
"""The header that says when a message's job fell due, by the broker's clock."""
TAKEN_MESSAGES = "mirrorbot:taken-at"
"""Where Celery notes when each unfinished message was taken, to deliver old ones again."""

_TIMEOUTS = {"socket_timeout": 5, "socket_connect_timeout": 5}
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_TLS_KEYS = (*_TLS_FILES, "ssl_cert_reqs", "ssl_check_hostname")
# Several in a row may fail before the silence is long enough for a takeover.
_BEATS_PER_TAKEOVER = 6


class BrokerError(MirrorbotError):
    """Redis cannot be used."""


class Turns(round_robin_cycle):  # type: ignore[type-arg]
    """The common queue has every other turn, so that a backlog of syncs delays no digest."""

    items: list[str]

    def rotate(self, last_used: str) -> None:
        super().rotate(last_used)
        if last_used != COMMON_QUEUE:
            self.items.sort(key=lambda queue: queue != COMMON_QUEUE)


class Broker:
    """The connection to Redis. Safe to share between threads, and across a fork."""

    def __init__(self, config: Config) -> None:
        url = _checked(reveal(config.broker_url) or "")
        self.name = urlsplit(url).netloc.rpartition("@")[2]
        self.takeover = config.takeover_after.total_seconds()
        self.beat = self.takeover / _BEATS_PER_TAKEOVER
        # One more try replaces a connection that a restart has broken.
        self._redis = Redis.from_url(
            url, decode_responses=True, retry=Retry(NoBackoff(), 1), **_TIMEOUTS
        )
        self.celery = _celery(url, self.takeover)

    @classmethod
    def reach(cls, config: Config) -> "Broker":
        """Connect, and check that Redis answers.

        A wrong address or password is better refused at the start than retried for ever.
        """
        broker = cls(config)
        broker.now()
        return broker

    @contextmanager
    def redis(self) -> Iterator[Any]:
        """The client, untyped because its own annotations mix text, bytes and pipelines."""
        try:
            yield self._redis
        except (RedisError, KombuError) as error:
            raise BrokerError(f"Cannot use Redis at {self.name}: {error}") from None

    def now(self) -> float:
        """The time by Redis, the one clock that all the machines share."""
        with self.redis() as redis:
            seconds, microseconds = redis.time()
        return float(seconds + microseconds / 1e6)

    def close(self) -> None:
        self.celery.close()
        self._redis.close()


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        is_readable = (
            parts.scheme in ("redis", "rediss")
            and parts.hostname
            and parts.port != 0
            and (parts.path.removeprefix("/") or "0").isdecimal()
            and all(parts.scheme == "rediss" and key in _TLS_KEYS for key in parse_qs(parts.query))
            and not parts.fragment
        )
    except ValueError:
        is_readable = False
    if not is_readable:
        raise UsageError(
            "broker_url must look like redis://:PASSWORD@HOST:6379/0, or rediss:// for TLS. "
            "In the password, write / as %2F, # as %23 and ? as %3F."
        )
    for key, file in parse_qsl(parts.query):
        if key in _TLS_FILES and not os.access(file, os.R_OK):
            raise UsageError(f"Cannot read {file}, which broker_url names as {key}.")
    remember_secret(parts.password or "")
    remember_secret(unquote(parts.password or ""))
    if parts.scheme == "rediss" and "ssl_cert_reqs" not in parts.query:
        # Celery would accept any certificate.
        parts = parts._replace(query=f"{parts.query}&ssl_cert_reqs=required".lstrip("&"))
    return parts.geturl()


def _celery(url: str, takeover: float) -> Celery:
    app = Celery("mirrorbot", set_as_current=False)
    app.conf.update(
        # Not `broker_url`, which another program's CELERY_BROKER_URL would override.
        broker_read_url=url,
        broker_write_url=url,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={
            **_TIMEOUTS,
            "health_check_interval": 10,
            "priority_steps": [0],
            "queue_order_strategy": f"{__name__}:{Turns.__name__}",
            "visibility_timeout": takeover,
            "unacked_key": "mirrorbot:taken",
            "unacked_index_key": TAKEN_MESSAGES,
            "unacked_mutex_key": "mirrorbot:restoring",
            "unacked_mutex_expire": int(takeover),
        },
        accept_content=["json"],
        task_default_queue=COMMON_QUEUE,
        task_ignore_result=True,
        task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
        task_acks_late=True,
        task_reject_on_worker_lost=True,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_enable_remote_control=False,
        worker_proc_alive_timeout=60,
    )
    return app
