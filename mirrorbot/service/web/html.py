"""Renders the pages' templates, with the helpers that they share."""

import re
import time
from datetime import UTC, datetime
from urllib.parse import urlencode

from flask import Response
from werkzeug.exceptions import HTTPException

from mirrorbot.render.templating import render_template
from mirrorbot.service.web.reading import Busy
from mirrorbot.wording import clip, span

# A backtick in a branch's name neither starts code, nor ends a command in which it is quoted.
_CODE = re.compile(r"""(?<![^\s(])`(mirrorbot (?:'[^']*'|"[^"]*"|[^`'"])*|[^`]+)`""")


def render_page(template: str, **context: object) -> str:
    helpers = {"address": address, "age": _age, "utc": utc, "pieces": _pieces}
    return render_template(f"web/{template}.html.j2", helpers | context)


def error_page(error: HTTPException) -> Response:
    page = render_page("error", title=error.name, explanation=error.description)
    return Response(page, error.code, error.get_headers())


def waiting_page(busy: Busy) -> Response:
    return Response(render_page("waiting", explanation=str(busy)), 202, {"Retry-After": "2"})


def address(path: str, **query: object) -> str:
    """A relative address, so that a proxy may put the pages under any prefix."""
    given = urlencode({key: value for key, value in query.items() if value}, errors="replace")
    return f"{path}?{given}" if given else path


def utc(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%SZ}"


def _age(moment: float) -> str:
    return span(abs(time.time() - moment))


def _pieces(reason: str, length: int) -> list[str]:
    """Split a reason into prose and code in turn.

    Only prose is cut, in its middle: the next step comes last.
    """

    def shortened(prose: str) -> str:
        if len(prose) <= length:
            return prose
        return f"{clip(prose, length // 2)} {prose[-length // 2 :].split(' ', 1)[-1]}"

    pieces = _CODE.split(reason)
    return [piece if number % 2 else shortened(piece) for number, piece in enumerate(pieces)]
