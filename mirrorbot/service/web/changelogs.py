"""The changelog of one run or range, read from git when someone asks for it."""

import hashlib
import re
import threading
from base64 import b64encode
from pathlib import Path

from flask import Response, request
from werkzeug.exceptions import NotFound, ServiceUnavailable

from mirrorbot.changelog.model import Changelog
from mirrorbot.delivery.upstream import changelog_of_range
from mirrorbot.render.changelogs import render_changelog
from mirrorbot.results import Outcome
from mirrorbot.service.running import RunningService
from mirrorbot.service.web.history import has_changelog, run_id
from mirrorbot.service.web.overview import open_store
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.arrivals import changelog_of_result

# One may wait minutes for a busy cache, and the webhook needs threads meanwhile.
MOST_AT_ONCE = 2
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class ChangelogPages:
    def __init__(self, service: RunningService) -> None:
        self._service = service
        self._turns = threading.Semaphore(MOST_AT_ONCE)

    def show(self) -> Response:
        """The changelog of a `run`, or of the commits that `to` reaches and `from` does not."""
        service, name = self._service, request.args.get("name", "")
        mirror = next((mirror for mirror in service.mirrors() if mirror.name == name), None)
        if not mirror:
            raise NotFound("No mirror of that name is scheduled.")
        if not self._turns.acquire(blocking=False):
            raise ServiceUnavailable("Other changelogs are being read. Try again.", retry_after=5)
        try:
            read = self._of_range if "to" in request.args else self._of_run
            changelog, title, web_url = read(mirror)
        finally:
            self._turns.release()
        templates = service.config.templates
        page = render_changelog(
            changelog, "html", title=title, web_url=web_url, templates=templates
        )
        return Response(page, headers={"Content-Security-Policy": _policy(templates)})

    def _of_run(self, mirror: Mirror) -> tuple[Changelog, str, str | None]:
        wanted = run_id("run") or 0
        with open_store(self._service) as store:
            runs = store.mirrors.runs(mirror.name, 1, before=wanted + 1)
        if not (runs and runs[0].id == wanted and has_changelog(runs[0].result)):
            raise NotFound("There is no such run, or it had no new commits. Old runs are pruned.")
        result = runs[0].result
        changelog = changelog_of_result(mirror, self._service.context(), result)
        verb = "Arrived in" if result.outcome is Outcome.SYNCED else "Offered to"
        return changelog, f"{verb} {mirror.name}", result.upstream_web_url

    def _of_range(self, mirror: Mirror) -> tuple[Changelog, str, str | None]:
        """What a section of a digest links to."""
        tips, known = request.args.getlist("to"), request.args.getlist("from")
        with open_store(self._service) as store:
            positions = [s.position for s in store.mirrors.states([mirror.name]) if s.position]
        if not (positions and all(map(_COMMIT.fullmatch, tips + known))):
            raise NotFound("`to` and `from` must be full commit ids of a mirror that has run.")
        position = positions[0]
        changelog = changelog_of_range(mirror, self._service.context(), position, tips, known)
        if changelog is None:
            raise NotFound("Upstream no longer has these commits.")
        return changelog, f"Changes in {position.upstream}", position.upstream_web_url


def _policy(templates: Path | None) -> str:
    """Allows only the scripts that the page has without any commit, and not as our origin."""
    empty = render_changelog(Changelog(0, "", [], [], []), "html", templates=templates)
    hashes = [
        f"'sha256-{b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
        for script in re.findall(r"(?s)<script>(.*?)</script>", empty)
    ]
    return (
        f"default-src 'none'; script-src {' '.join(hashes)}; style-src 'unsafe-inline'; "
        "form-action 'none'; base-uri 'none'; frame-ancestors 'none'; sandbox allow-scripts"
    )
