"""Gathers what a sync's result and pull request tell about it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from mirrorbot.git.repository import Commit, Repository, displayable
from mirrorbot.merging.kept_paths import skipped_paths
from mirrorbot.merging.merger import Merger
from mirrorbot.render.proposals import render_proposal
from mirrorbot.render.views import ProposalView
from mirrorbot.results import Conflict, NameAtRisk, TakenPatch
from mirrorbot.risks import names_at_risk
from mirrorbot.settings.files import CONFIG_PATHS
from mirrorbot.sync.arrivals import changelog_of
from mirrorbot.sync.build.builder import Build
from mirrorbot.sync.build.candidates import Candidate
from mirrorbot.sync.build.divergence import Divergence
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.hints import resolve_command
from mirrorbot.sync.observe.observation import Observation
from mirrorbot.sync.observe.ownership import keep_filter
from mirrorbot.sync.stack.backported import overruled_reverts
from mirrorbot.sync.stored.body import room_in
from mirrorbot.sync.stored.state import State


@dataclass(frozen=True)
class Findings:
    conflicts: tuple[Conflict, ...] = ()
    at_risk: tuple[NameAtRisk, ...] = ()
    taken: tuple[TakenPatch, ...] = ()
    kept_paths: tuple[str, ...] = ()
    left_behind: int = 0
    """Upstream commits that a replay takes off the branch, as when it moves to a new release."""
    erased_config: str | None = None
    """The fork's own config file, if the reset that it asks for takes it away."""
    warnings: tuple[str, ...] = ()
    backport_warnings: tuple[str, ...] = ()
    """Of backported changes that stay or return although one side has reverted them."""


@dataclass(frozen=True)
class Description:
    findings: Findings = Findings()
    pull_request: tuple[str, str] | None = None
    """Its title and text; None if the sync has no pull request."""


def describe(connection: Connection, seen: Observation, build: Build, state: State) -> Description:
    if not build.candidate:
        return Description()
    findings = find_out(connection.cache, seen, build, build.candidate)
    if not (seen.uses_pull_requests and build.range.new_commits and build.range.bases):
        return Description(findings)
    is_probe = bool(state.search and not state.search.finished)
    return Description(findings, _pull_request(connection, seen, build, findings, is_probe))


def find_out(cache: Repository, seen: Observation, build: Build, candidate: Candidate) -> Findings:
    commits, tip, view = build.range, seen.fork_branch.tip, seen.fork_branch.view
    kept = keep_filter(seen.mirror.keep)
    skipped = skipped_paths(cache, kept, commits.bases, commits.target, candidate.landed or tip)
    warnings: list[str] = []
    at_risk = _at_risk(cache, seen, build, candidate, warnings.append)
    return Findings(
        _conflicts(cache, seen, build, candidate),
        at_risk,
        build.taken,
        tuple(map(displayable, skipped)),
        _left_behind(cache, seen, build, candidate),
        _erased_config(cache, seen, build, candidate),
        tuple(warnings),
        backport_warnings(cache, commits.work.own, view, commits.target, candidate.landed or view),
    )


def _conflicts(
    cache: Repository, seen: Observation, build: Build, candidate: Candidate
) -> tuple[Conflict, ...]:
    kinds = {**{path: stop.kind for path, stop in candidate.stops.items()}, **candidate.conflicts}
    if not kinds:
        return ()
    divergence = Divergence(cache, seen.fork_branch.view, build.range.target, build.range.work.own)
    stops = {stop.path: stop for stop in candidate.stops.values()}
    return tuple(
        replace(conflict, resolution=stop.resolution, note=stop.note)
        for conflict in divergence.explain(kinds)
        for stop in [stops.get(conflict.path, conflict)]
    )


def _at_risk(
    cache: Repository,
    seen: Observation,
    build: Build,
    candidate: Candidate,
    warn: Callable[[str], None],
) -> tuple[NameAtRisk, ...]:
    commits, view = build.range, seen.fork_branch.view
    if not (commits.work.count and commits.new_commits and commits.bases):
        return ()
    if candidate.landed:
        tree = cache.commit(candidate.landed).tree
    else:
        tree = Merger(cache, keep_filter(seen.mirror.keep)).merge(view, commits.target).tree
    return names_at_risk(
        cache, fork=view, upstream=commits.target, bases=commits.bases, merged_tree=tree, warn=warn
    )


def _left_behind(cache: Repository, seen: Observation, build: Build, candidate: Candidate) -> int:
    if not build.method.replays or candidate.style != "reset":
        return 0
    leaving, work = cache.shas(seen.fork_branch.tip, f"^{candidate.commit}"), build.range.work
    return len(set(leaving).difference(commit.sha for commit in (*work.own, *work.carriers)))


def _erased_config(
    cache: Repository, seen: Observation, build: Build, candidate: Candidate
) -> str | None:
    if seen.mirror.origin == "operator" or not build.method.drops_own_commits:
        return None
    had = {path for path in CONFIG_PATHS if cache.read(seen.fork_branch.tip, path)}
    return min((path for path in had if not cache.read(candidate.commit, path)), default=None)


def backport_warnings(
    cache: Repository, own: Sequence[Commit], view: str, target: str, result: str
) -> tuple[str, ...]:
    """Warn of each backported change that `result` holds although one side has reverted it."""
    return tuple(
        f"Upstream has rolled back {sha[:10]}, but the fork keeps its copy; revert that if you "
        "want to follow upstream."
        if side == "upstream"
        else f"The fork reverted its copy of {sha[:10]}, and this brings the change back."
        for sha, side in overruled_reverts(cache, own, view, target, result)
    )


def _pull_request(
    connection: Connection, seen: Observation, build: Build, findings: Findings, is_probe: bool
) -> tuple[str, str]:
    fork, upstream = connection.fork.endpoint, connection.upstream.endpoint
    fork_branch, commits, candidate = seen.fork_branch, build.range, build.candidate
    assert candidate
    marked_against = fork_branch.view if commits.work.count else None
    view = ProposalView(
        fork=fork.name,
        branch=fork_branch.name,
        proposal_branch=fork_branch.proposal,
        upstream=upstream.name,
        upstream_owner=upstream.owner,
        upstream_branch=seen.upstream_branch,
        upstream_commit=commits.target,
        method=seen.method,
        changelog=changelog_of(
            connection, [commits.target], commits.bases, fork=marked_against, for_readers=True
        ),
        upstream_web_url=upstream.web_url,
        fork_web_url=fork.web_url,
        lands_by_itself=build.lands_by_itself,
        is_probe=is_probe,
        resolve_command=resolve_command(fork.name, fork_branch.name, seen.method),
        conflicts=findings.conflicts,
        at_risk=findings.at_risk,
        last_clean_commit=build.last_clean,
        kept_paths=findings.kept_paths,
        taken=findings.taken,
        dropped=candidate.dropped,
        patches=candidate.patches,
        notes=(*_notes(seen, build), *findings.backport_warnings),
    )
    pull_request = fork_branch.open_pull_request
    room = room_in(pull_request.body if pull_request else "")
    return render_proposal(view, room=room, templates=connection.context.config.templates)


def _notes(seen: Observation, build: Build) -> tuple[str, ...]:
    notes = []
    if seen.rewrite:
        notes.append(f"Upstream rewrote its history: {seen.rewrite.lost[:10]} is gone.")
    if seen.persons_proposal:
        notes.append("Someone has pushed to this branch, so the bot no longer moves it.")
        if build.range.later_commits:
            notes.append("Upstream has newer commits, which will be proposed once this has landed.")
    return tuple(notes)
