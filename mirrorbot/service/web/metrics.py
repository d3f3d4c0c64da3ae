"""Prometheus metrics. No label names a mirror, so fleets of any size have the same series."""

import logging
from collections import Counter as Tally
from collections.abc import Callable, Iterator
from typing import get_args

from flask import Response
from prometheus_client import CollectorRegistry, Counter, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector

from mirrorbot.errors import MirrorbotError
from mirrorbot.render.digest_views import Trouble
from mirrorbot.results import Outcome
from mirrorbot.service.running import RunningService
from mirrorbot.service.web.overview import Overview

_log = logging.getLogger(__name__)


class Metrics(Collector):
    def __init__(self, service: RunningService, overview: Callable[[], Overview]) -> None:
        self._service, self._overview = service, overview
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self.webhooks = Counter(
            "mirrorbot_webhooks",
            "Deliveries received.",
            ("event", "answer"),
            registry=self._registry,
        )

    def show(self) -> Response:
        return Response(generate_latest(self._registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        health = self._service.health()
        yield _gauge("scheduler_up", "Whether the scheduler runs.", health.scheduling)
        yield _gauge("queued_jobs", "Jobs that are running or due.", health.queued)
        yield _gauge("longest_wait_seconds", "How long a due job has waited.", health.longest_wait)
        if health.workers is not None:
            yield _gauge("workers", "Machines that take jobs.", health.workers)
        problems, is_usable = len(health.problems), False
        try:
            overview = self._overview()
        except MirrorbotError as error:
            # Zeros would say that all is well.
            _log.error("The fleet's metrics are missing. %s", error)
        else:
            names = {digest.name for digest in self._service.config.digests}
            failing = sum(problem.destination in names for problem in overview.digest_problems)
            is_usable = overview.write_problem is None
            problems += failing + (not is_usable)
            yield _gauge("failing_digests", "Destinations whose digests cannot be made.", failing)
            yield from _fleet_gauges(overview)
        yield _gauge("service_problems", "Problems beyond any one mirror.", problems)
        yield _gauge("database_up", "Whether the database can be read and written.", is_usable)


def _fleet_gauges(overview: Overview) -> Iterator[GaugeMetricFamily]:
    rows = [row for row in overview.rows if not row.retired]
    outcomes = Tally(row.outcome or "none" for row in rows)
    troubles = Tally(row.trouble for row in rows)
    states = [row.state for row in rows if row.state]
    by_outcome = {str(outcome): outcomes[outcome] for outcome in (*Outcome, "none")}
    by_trouble = {trouble: troubles[trouble] for trouble in get_args(Trouble)}

    def longest_since(moments: Iterator[float | None]) -> float:
        return overview.at - min(filter(None, moments), default=overview.at)

    yield _labelled("branches", "Branches by their last outcome.", "outcome", by_outcome)
    yield _labelled("troubled_branches", "Branches that need attention.", "trouble", by_trouble)
    yield _gauge(
        "most_commits_behind",
        "The most upstream commits that one branch lacks.",
        max((state.result.behind or 0 for state in states), default=0),
    )
    yield _gauge(
        "longest_lag_seconds",
        "The age of the oldest upstream commit that a branch lacks.",
        longest_since(state.result.behind_since for state in states),
    )
    yield _gauge(
        "last_run_timestamp_seconds",
        "When any mirror was last looked at.",
        max((state.checked_at for state in states), default=0),
    )
    yield _gauge("unsent_posts", "Digests in the outbox.", len(overview.unsent))
    yield _gauge(
        "longest_unsent_seconds",
        "The age of the oldest of them.",
        longest_since(post.created_at for post in overview.unsent),
    )


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"mirrorbot_{name}", meaning, value)


def _labelled(name: str, meaning: str, label: str, values: dict[str, int]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"mirrorbot_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
