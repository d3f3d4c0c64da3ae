"""A page on loopback that sends the browser to GitHub with the manifest, and takes it back."""

import json
import secrets
import threading
from contextlib import AbstractContextManager
from queue import Empty, SimpleQueue

from flask import Flask, abort, request
from werkzeug.serving import WSGIRequestHandler, make_server

from mirrorbot.errors import MirrorbotError
from mirrorbot.forges.github.app.manifest import Registration
from mirrorbot.render.templating import render_template

# GitHub forgets the registration after an hour.
_PATIENCE = 3600


class _Unlogged(WSGIRequestHandler):
    def log(self, *_: object) -> None:
        """Log nothing: a request's address holds the code that can be traded for the App's key."""


class Handover(AbstractContextManager["Handover"]):
    def __init__(self, registration: Registration, port: int = 0) -> None:
        self._registration = registration
        self._state = secrets.token_urlsafe()
        self._codes: SimpleQueue[str] = SimpleQueue()
        app = Flask(__name__)
        app.get("/")(self._start)
        app.get("/done")(self._done)
        self._server = make_server("127.0.0.1", port, app, threaded=True, request_handler=_Unlogged)
        self._root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self._root}/?state={self._state}"

    def __enter__(self) -> "Handover":
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()

    def wait_for_code(self) -> str:
        try:
            return self._codes.get(timeout=_PATIENCE)
        except Empty:
            raise MirrorbotError("The App was not confirmed within an hour. Start again.") from None

    def _start(self) -> str:
        self._require_state()
        manifest = json.dumps(self._registration.manifest(f"{self._root}/done"))
        form_url = self._registration.form_url(self._state)
        return render_template("app-create.html.j2", {"form_url": form_url, "manifest": manifest})

    def _done(self) -> str:
        self._require_state()
        self._codes.put(request.args["code"])
        return render_template("app-create.html.j2", {"form_url": None})

    def _require_state(self) -> None:
        """Refuse a request without our `state`: any web page or local user can reach this port."""
        if not secrets.compare_digest(request.args.get("state", "").encode(), self._state.encode()):
            abort(403, "Open the address that `mirrorbot app create` printed.")
