"""The fleet's page, each mirror's page and its button. Addresses are relative, for proxies."""

import glob
import math
import time
from collections.abc import Callable
from datetime import UTC, datetime
from urllib.parse import urlencode

from flask import Response, redirect, request
from werkzeug.exceptions import HTTPException, NotFound
from werkzeug.wrappers import Response as Redirect

from mirrorbot.delivery.status import delivery_statuses
from mirrorbot.render.templating import render_template
from mirrorbot.service.running import RunningService
from mirrorbot.service.web.history import has_changelog, run_id, stretches
from mirrorbot.service.web.overview import GROUPS, Overview, count_groups, open_store, rows_of
from mirrorbot.wording import span

ROWS_PER_PAGE = 100
RUNS_PER_PAGE = 500
_LONGEST_FILTER = 200
_SECONDS_AWAITED = 600


class Pages:
    def __init__(self, service: RunningService, overview: Callable[[], Overview]) -> None:
        self._service, self._overview = service, overview

    def fleet(self) -> str:
        overview, words = self._overview(), request.args.get("q", "")[:_LONGEST_FILTER]
        group = request.args.get("show") if request.args.get("show") in GROUPS else None
        found = overview.matching(words)
        rows = [row for row in found if row.group == group] if group else found
        pages = max(math.ceil(len(rows) / ROWS_PER_PAGE), 1)
        page = min(max(request.args.get("page", 1, type=int), 1), pages)
        return _render(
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
        with open_store(service) as store:
            rows = rows_of(service, scheduled, store.mirrors.states([name]))
            runs = store.mirrors.runs(name, RUNS_PER_PAGE + 1, before=before)
        if not rows and self._rules_of(name):
            return redirect(_address("./", q=name))
        if not rows:
            raise NotFound("There is no mirror of that name.")
        next_run = service.next_run(name)
        asked_at = request.args.get("asked", 0.0, type=float)
        checked_at = max((row.state.checked_at for row in rows if row.state), default=0)
        return _render(
            "mirror",
            mirror=rows[0].mirror,
            rows=rows,
            next_run=next_run and next_run.timestamp(),
            stretches=stretches(runs[:RUNS_PER_PAGE]),
            has_changelog=has_changelog,
            older=runs[-2].id if len(runs) > RUNS_PER_PAGE else None,
            is_older=before is not None,
            is_awaited=checked_at < asked_at and 0 <= time.time() - asked_at < _SECONDS_AWAITED,
        )

    def sync(self) -> Redirect:
        name, now = request.args.get("name", ""), time.time()
        names = [mirror.name for mirror in self._service.mirrors() if mirror.name == name]
        names = names or self._rules_of(name)
        if not names:
            raise NotFound("No mirror or fork of that name is scheduled.")
        self._service.request_sync(names, force=True)
        return redirect(_address("mirror", name=names[0], asked=now), 303)

    def _rules_of(self, fork: str) -> list[str]:
        return [each.name for each in self._service.mirrors() if each.is_called(glob.escape(fork))]


def error_page(error: HTTPException) -> Response:
    page = _render("error", title=error.name, explanation=error.description)
    return Response(page, error.code, error.get_headers())


def _render(template: str, **context: object) -> str:
    helpers = {"address": _address, "age": _age, "utc": _utc}
    return render_template(f"web/{template}.html.j2", helpers | context)


def _address(path: str, **query: object) -> str:
    given = urlencode({key: value for key, value in query.items() if value}, errors="replace")
    return f"{path}?{given}" if given else path


def _age(moment: float) -> str:
    return span(abs(time.time() - moment))


def _utc(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%SZ}"
