"""The changelog of one run or range, read from git when someone asks for it."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from flask import Response, request
from werkzeug.exceptions import NotFound

from mirrorbot.changelog.model import Changelog
from mirrorbot.delivery.upstream import changelog_of_range
from mirrorbot.git.trees import PathFilter
from mirrorbot.render.changelog_page import ChangelogPage
from mirrorbot.render.changelogs import render_changelog
from mirrorbot.results import SyncResult
from mirrorbot.service.running import RunningService
from mirrorbot.service.web.history import RunChangelog, changelogs_of, run_id
from mirrorbot.service.web.html import address, utc
from mirrorbot.service.web.overview import open_store
from mirrorbot.service.web.reading import GitReading
from mirrorbot.settings.model import Mirror
from mirrorbot.store.records import Position, Run
from mirrorbot.sync.arrivals import changelog_of_result
from mirrorbot.sync.observe.ownership import keep_filter
from mirrorbot.wording import counted

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_TITLES = {"landed": "Arrived in", "proposed": "Proposed for", "watched": "New upstream of"}


@dataclass(frozen=True)
class _Found:
    changelog: Changelog
    title: str
    web_url: str | None
    page: ChangelogPage


class ChangelogPages:
    def __init__(self, service: RunningService, reading: GitReading) -> None:
        self._service, self._reading = service, reading

    def show(self) -> Response:
        """The changelog of a `run`, or of the commits that `to` reaches and `from` does not."""
        service, name = self._service, request.args.get("name", "")
        mirror = next((mirror for mirror in service.mirrors() if mirror.name == name), None)
        if not mirror:
            raise NotFound("No mirror of that name is scheduled.")
        found = self._of_range(mirror) if "to" in request.args else self._of_run(mirror)
        back, templates = (name, address("mirror", name=name)), service.config.templates
        page = render_changelog(
            found.changelog,
            "html",
            title=found.title,
            web_url=found.web_url,
            templates=templates,
            served=replace(
                found.page, back=back, areas=[*filter(None, request.args.getlist("area"))]
            ),
        )
        return Response(page, headers={"Content-Security-Policy": _security_policy(templates)})

    def _of_run(self, mirror: Mirror) -> _Found:
        wanted, part = run_id("run") or 0, request.args.get("part")
        with open_store(self._service) as store:
            runs = store.mirrors.runs(mirror.name, 1, before=wanted + 1)
        offered = changelogs_of(runs[0].result) if runs and runs[0].id == wanted else []
        chosen = next((each for each in offered if part in (None, each.part)), None)
        if not chosen:
            raise NotFound("There is no such run, or it had no new commits. Old runs are pruned.")
        result = chosen.result
        assert result.upstream_commit
        if result.before:
            with self._reading.turn() as context:
                changelog = changelog_of_result(mirror, context, result)
        else:
            changelog, _ = self._read_range(mirror, [result.upstream_commit], result.counted_from)
        page = _about(runs[0], chosen, changelog, _skipped_filter(mirror, result))
        return _Found(
            changelog, f"{_TITLES[chosen.part]} {mirror.name}", result.upstream_web_url, page
        )

    def _of_range(self, mirror: Mirror) -> _Found:
        """Read the changelog between `from` and `to`, to which a section of a digest links."""
        tips, known = request.args.getlist("to"), request.args.getlist("from")
        changelog, position = self._read_range(mirror, tips, known)
        page = ChangelogPage(
            facts=[("Range", _range(tips, known))], is_kept=keep_filter(mirror.keep)
        )
        return _Found(changelog, f"Changes in {position.upstream}", position.upstream_web_url, page)

    def _read_range(
        self, mirror: Mirror, tips: Sequence[str], known: Sequence[str]
    ) -> tuple[Changelog, Position]:
        with open_store(self._service) as store:
            positions = [s.position for s in store.mirrors.states([mirror.name]) if s.position]
        if not (positions and all(map(_COMMIT.fullmatch, (*tips, *known)))):
            raise NotFound("`to` and `from` must be full commit ids of a mirror that has run.")
        with self._reading.turn() as context:
            changelog = changelog_of_range(mirror, context, positions[0], tips, known)
        if changelog is None:
            raise NotFound("Upstream no longer has these commits.")
        return changelog, positions[0]


def _about(
    run: Run, chosen: RunChangelog, changelog: Changelog, is_kept: PathFilter | None
) -> ChangelogPage:
    result = chosen.result
    known = result.merged_before if result.before else result.counted_from
    facts = {
        "Run": utc(run.at),
        "Branch": result.branch,
        "Upstream": " ".join(filter(None, [result.upstream, result.upstream_branch])),
        "Range": _range([result.upstream_commit or ""], known),
    }
    page = ChangelogPage(facts=[(k, v) for k, v in facts.items() if v], is_kept=is_kept)
    sentences = []
    if chosen.part == "proposed":
        sentences.append(f"This run did not land these changes; its outcome was {result.outcome}.")
    if skipped := sum(map(page.is_skipped, changelog.changes)):
        sentences.append(f"Skipped because of `keep`: {counted(skipped, 'change')}.")
    return replace(page, notice=" ".join(sentences))


def _skipped_filter(mirror: Mirror, result: SyncResult) -> PathFilter | None:
    """Make the test for the paths that a run skipped.

    `keep` may have changed since, so it counts only for a run that skipped something.
    """
    if result.before and not result.kept_paths:
        return None
    recorded, matches = set(result.kept_paths), keep_filter(mirror.keep)
    return lambda path: path in recorded or bool(matches and matches(path))


def _range(tips: Sequence[str], known: Sequence[str]) -> str:
    """Write a range as `git log` takes it."""
    if len(tips) == len(known) == 1:
        return f"{known[0][:10]}..{tips[0][:10]}"
    return " ".join([*(tip[:10] for tip in tips), *(f"^{commit[:10]}" for commit in known)])


def _security_policy(templates: Path | None) -> str:
    """Make a Content-Security-Policy that allows only the template's own scripts, sandboxed.

    They are taken from an empty changelog, so that no commit's text can add one.
    """
    empty = render_changelog(Changelog(0, "", [], [], []), "html", templates=templates)
    hashes = [
        f"'sha256-{b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
        for script in re.findall(r"(?s)<script>(.*?)</script>", empty)
    ]
    return (
        f"default-src 'none'; script-src {' '.join(hashes)}; style-src 'unsafe-inline'; "
        "form-action 'none'; base-uri 'none'; frame-ancestors 'none'; sandbox allow-scripts"
    )
