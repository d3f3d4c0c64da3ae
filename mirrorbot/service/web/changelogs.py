"""The changelog of one run, read from git when someone asks for it."""

import hashlib
import re
import threading
from base64 import b64encode
from pathlib import Path

from flask import Response, request
from werkzeug.exceptions import NotFound, ServiceUnavailable

from mirrorbot.changelog.model import Changelog
from mirrorbot.render.changelogs import render_changelog
from mirrorbot.results import Outcome
from mirrorbot.service.running import RunningService
from mirrorbot.service.web.history import has_changelog, run_id
from mirrorbot.service.web.overview import open_store
from mirrorbot.sync.arrivals import changelog_of_result

# One may wait minutes for a busy cache, and the webhook needs threads meanwhile.
MOST_AT_ONCE = 2


class ChangelogPages:
    def __init__(self, service: RunningService) -> None:
        self._service = service
        self._turns = threading.Semaphore(MOST_AT_ONCE)

    def show(self) -> Response:
        service, name, wanted = self._service, request.args.get("name", ""), run_id("run") or 0
        mirror = next((mirror for mirror in service.mirrors() if mirror.name == name), None)
        with open_store(service) as store:
            runs = store.mirrors.runs(name, 1, before=wanted + 1) if mirror else []
        if not (mirror and runs and runs[0].id == wanted and has_changelog(runs[0].result)):
            raise NotFound("There is no such run, or it had no new commits. Old runs are pruned.")
        result = runs[0].result
        if not self._turns.acquire(blocking=False):
            raise ServiceUnavailable("Other changelogs are being read. Try again.", retry_after=5)
        try:
            changelog = changelog_of_result(mirror, service.context(), result)
        finally:
            self._turns.release()
        landed = result.outcome is Outcome.SYNCED
        templates = service.config.templates
        page = render_changelog(
            changelog,
            "html",
            title=f"{'Arrived in' if landed else 'Offered to'} {name}",
            web_url=result.upstream_web_url,
            templates=templates,
        )
        return Response(page, headers={"Content-Security-Policy": _policy(templates)})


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
