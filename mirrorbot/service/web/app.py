"""The routes, and what every request and answer goes through."""

import logging

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException, ServiceUnavailable

from mirrorbot.errors import MirrorbotError
from mirrorbot.render.templating import BUILT_IN
from mirrorbot.service.running import RunningService
from mirrorbot.service.web.changelogs import ChangelogPages
from mirrorbot.service.web.guard import admit
from mirrorbot.service.web.html import error_page, waiting_page
from mirrorbot.service.web.metrics import Metrics
from mirrorbot.service.web.overview import Overviews, open_store
from mirrorbot.service.web.pages import Pages
from mirrorbot.service.web.reading import Busy, GitReading
from mirrorbot.service.web.webhook import LARGEST_PAYLOAD, Receiver

# These say nothing about the fleet. Everything else, known or not, is behind the guard.
_OPEN = ("webhook", "health", "static")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-referrer, browsers would hide the origin of our own form as well.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_log = logging.getLogger(__name__)


def create_app(service: RunningService, *, local: bool) -> Flask:
    """Make the web app. If it is `local`, on loopback, it may go without a token."""
    app = Flask(__name__, static_folder=BUILT_IN / "web" / "static")
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_PAYLOAD
    overview = Overviews(service).current
    reading = GitReading(service)
    pages, metrics = Pages(service, overview, reading), Metrics(service, overview)

    app.add_url_rule("/", "fleet", pages.fleet)
    app.add_url_rule("/mirror", "mirror", pages.mirror)
    app.add_url_rule("/sync", "sync", pages.sync, methods=["POST"])
    app.add_url_rule("/changelog", "changelog", ChangelogPages(service, reading).show)
    app.add_url_rule("/metrics", "metrics", metrics.show)
    app.add_url_rule("/healthz", "health", lambda: _health(service))
    receiver = Receiver(service, overview, metrics.webhooks)
    app.add_url_rule("/webhook", "webhook", receiver.receive, methods=["POST"])

    @app.before_request
    def guard() -> None:
        if request.endpoint not in _OPEN:
            admit(request, service.config, local=local)

    @app.after_request
    def add_headers(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    app.register_error_handler(Busy, waiting_page)
    app.register_error_handler(HTTPException, error_page)
    app.register_error_handler(MirrorbotError, lambda e: error_page(ServiceUnavailable(str(e))))
    return app


def _health(service: RunningService) -> Response:
    """Answer for the service alone, since restarting it would not mend a mirror in trouble."""
    answer = "ok" if service.health().scheduling else "the scheduler has stopped"
    try:
        with open_store(service) as store:
            if store.database.write_problem():
                answer = "the database cannot be written"
    except MirrorbotError as error:
        _log.error("%s", error)
        answer = "the database cannot be used"
    return Response(f"{answer}\n", 200 if answer == "ok" else 503, mimetype="text/plain")
