"""The fleet's page, each mirror's page, and the "Sync now" button."""

import glob
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from flask import redirect, request
from werkzeug.exceptions import NotFound
from werkzeug.wrappers import Response as Redirect

from mirrorbot.delivery.status import delivery_statuses
from mirrorbot.errors import MirrorbotError
from mirrorbot.service.running import RunningService
from mirrorbot.service.web.history import changelogs_of, run_id, stretches
from mirrorbot.service.web.html import address, render_page
from mirrorbot.service.web.overview import GROUPS, Overview, Row, count_groups, open_store, rows_of
from mirrorbot.service.web.reading import Busy, GitReading
from mirrorbot.store.records import Run
from mirrorbot.sync.operations.patches import PatchList, list_patches

ROWS_PER_PAGE = 100
RUNS_PER_PAGE = 500
_LONGEST_FILTER = 200


@dataclass(frozen=True)
class Patches:
    """One branch's patches, or why they cannot be shown."""

    branch: str
    found: PatchList | None = None
    problem: str = ""
    is_awaited: bool = False


class Pages:
    def __init__(
        self, service: RunningService, overview: Callable[[], Overview], reading: GitReading
    ) -> None:
        self._service, self._overview, self._reading = service, overview, reading

    def fleet(self) -> str:
        overview, words = self._overview(), request.args.get("q", "")[:_LONGEST_FILTER]
        group = request.args.get("show") if request.args.get("show") in GROUPS else None
        found = overview.matching(words)
        rows = [row for row in found if row.group == group] if group else found
        pages = max(math.ceil(len(rows) / ROWS_PER_PAGE), 1)
        page = min(max(request.args.get("page", 1, type=int), 1), pages)
        return render_page(
            "fleet",
            groups=GROUPS,
            counts=count_groups(found),
            group=group,
            words=words,
            rows=rows[(page - 1) * ROWS_PER_PAGE : page * ROWS_PER_PAGE],
            is_empty=not overview.rows,
            page=page,
            pages=pages,
            deliveries=delivery_statuses(
                self._service.config.digests, overview.unsent, overview.digest_problems
            ),
            write_problem=overview.write_problem,
            health=self._service.health(),
        )

    def mirror(self) -> str | Redirect:
        service, name, before = self._service, request.args.get("name", ""), run_id("before")
        scheduled = [mirror for mirror in service.mirrors() if mirror.name == name]
        # The queue is read first, so that a run which ends meanwhile shows in one or the other.
        health = service.health()
        with open_store(service) as store:
            rows = rows_of(service, scheduled, store.mirrors.states([name]), health.activities)
            runs = store.mirrors.runs(name, RUNS_PER_PAGE + 1, before=before)
        if not rows and self._rules_of(name):
            return redirect(address("./", q=name))
        if not rows:
            raise NotFound("There is no mirror of that name.")
        activity, asked_at = rows[0].activity, request.args.get("asked", 0.0, type=float)
        checked_at = max((row.state.checked_at for row in rows if row.state), default=0)
        # A restart drops the queue, and lets only the run that had begun finish.
        is_answered = not activity and checked_at >= max(asked_at, health.started_at)
        if asked_at and is_answered:
            return redirect(address("mirror", name=name))
        next_run = service.next_run(name)
        return render_page(
            "mirror",
            mirror=rows[0].mirror,
            rows=rows,
            health=health,
            activity=activity,
            asked_at=asked_at,
            next_run=next_run and next_run.timestamp(),
            patches=self._patches(rows, runs),
            stretches=stretches(runs[:RUNS_PER_PAGE]),
            changelogs_of=changelogs_of,
            older=runs[-2].id if len(runs) > RUNS_PER_PAGE else None,
            is_older=before is not None,
        )

    def sync(self) -> Redirect:
        name, now = request.args.get("name", ""), time.time()
        names = [mirror.name for mirror in self._service.mirrors() if mirror.name == name]
        names = names or self._rules_of(name)
        if not names:
            raise NotFound("No mirror or fork of that name is scheduled.")
        self._service.request_sync(names, force=True)
        return redirect(address("mirror", name=names[0], asked=now), 303)

    def _patches(self, rows: Sequence[Row], runs: Sequence[Run]) -> Patches | None:
        """List a branch's patches, only on request: that takes a fetch and a trial replay."""
        branch = request.args.get("patches")
        row = next((row for row in rows if row.branch == branch and row.may_have_patches), None)
        if not (branch and row and row.state):
            return None
        pair = {"branch": branch, "upstream_branch": row.state.result.upstream_branch}
        mirror = row.mirror.model_copy(update={**pair, "branches": (), "releases": None})
        try:
            with self._reading.turn() as context:
                return Patches(branch, list_patches(mirror, context, [run.result for run in runs]))
        except Busy as busy:
            return Patches(branch, problem=str(busy), is_awaited=True)
        except MirrorbotError as error:
            return Patches(branch, problem=str(error))

    def _rules_of(self, fork: str) -> list[str]:
        return [each.name for each in self._service.mirrors() if each.is_called(glob.escape(fork))]
