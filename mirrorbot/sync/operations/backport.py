"""Proposes one of upstream's changes, with the earlier commits that it needs."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from mirrorbot.changelog.messages.closing import closing_references
from mirrorbot.changelog.messages.identity import identify
from mirrorbot.changelog.model import Changelog
from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.git.repository import Commit, displayable
from mirrorbot.results import BackportedCommit, Cause, Outcome, SyncResult
from mirrorbot.settings.model import Mirror
from mirrorbot.settings.repositories import without_credentials
from mirrorbot.sync.apply import DryRun, LiveWriter, Writer
from mirrorbot.sync.backports.building import (
    build_backport,
    findings_of,
    key_of,
    left_out_by_person,
)
from mirrorbot.sync.backports.needs import PrerequisiteSearch, Series
from mirrorbot.sync.build.candidates import Candidate
from mirrorbot.sync.connection import connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.observe.fork_branch import ForkBranch, observe_branch
from mirrorbot.sync.observe.ownership import keep_filter
from mirrorbot.sync.operations.find import presence_in
from mirrorbot.sync.operations.lookup import Query, matching, require_related, the_branch
from mirrorbot.sync.outcomes import blank_result, ended_by
from mirrorbot.sync.side_proposal import (
    SideProposal,
    basic_view,
    observe_proposal,
    persons_head,
    put_up,
    uses_pull_requests,
)
from mirrorbot.wording import counted, listed


def backport(
    mirror: Mirror, context: SyncContext, change: str, *, limit: int, dry_run: bool = False
) -> SyncResult:
    """Whatever goes wrong after `change` has been read ends as the result's outcome and reason."""
    query, blank = Query.parse(change), blank_result(mirror, dry_run=dry_run)
    try:
        with connect(mirror, context) as connection:
            branch, source = the_branch(connection)
            upstream = connection.upstream.endpoint
            blank = replace(
                blank,
                branch=branch,
                upstream=upstream.name,
                upstream_branch=source,
                upstream_web_url=upstream.web_url,
            )
            writer = (DryRun if dry_run else LiveWriter)(connection)
            result = _backport(writer, blank, change, query, limit)
    except UsageError:
        raise
    except MirrorbotError as error:
        return ended_by(error, blank)
    if dry_run and result.actions:
        return replace(result, reason=f"Dry run; a real one would report: {result.reason}")
    return result


def _backport(
    writer: Writer, blank: SyncResult, change: str, query: Query, limit: int
) -> SyncResult:
    connection, branch, source = writer.connection, blank.branch, blank.upstream_branch
    assert branch
    assert source
    cache, mirror = connection.cache, connection.mirror
    tip = connection.upstream.fetch_branch(source)
    fork_branch = observe_branch(connection, branch, [tip])
    require_related(connection, fork_branch, tip)
    if not (matches := matching(connection, tip, query)):
        raise MirrorbotError(
            f"{change} was not found in upstream's {source}; check it, or name the branch that has "
            "it with --upstream-branch."
        )
    first = matches[-1]
    warnings: tuple[str, ...] = ()
    if presence_in(connection, tip, tip, matches, query)[0] == "rolled-back":
        warnings = (f"Upstream later rolled {first.sha[:10]} back.",)
    blank = replace(
        blank,
        before=fork_branch.tip,
        after=fork_branch.tip,
        upstream_commit=first.sha,
        warnings=warnings,
    )
    kept, shared = keep_filter(mirror.keep), cache.merge_bases(fork_branch.view, tip)[0]
    search = PrerequisiteSearch(
        cache, fork_branch, kept, mirror.changelog.origin_labels, limit, shared
    )
    series = search.series_for(matches)
    if not series.commits:
        reason = f"{branch} already has {_named(first)}."
        return replace(blank, outcome=Outcome.UP_TO_DATE, reason=reason)
    # What is left of a change that the fork has in part goes by its own name.
    first = next((commit for commit in series.commits if commit in matches), first)
    name = _named(first)
    blank = replace(blank, backported=_listed(series), new_commits=len(series.commits))
    if len(series.needed) > limit:
        count = f"{'' if series.is_complete else 'at least '}{len(series.needed):,}"
        names = listed([sha[:10] for sha in series.needed], 5)
        reason = (
            f"{name} needs {count} earlier commits ({names}), and the limit is {limit}; sync "
            "further, or raise --limit."
        )
        return replace(blank, outcome=Outcome.HELD, cause=Cause.REFUSED, reason=reason)
    key, on_forge = key_of(first.sha, branch), uses_pull_requests(connection)
    proposal = observe_proposal(connection, key, branch, fork_branch.tip, on_forge=on_forge)
    proposal = replace(proposal, view=fork_branch.view)
    candidate = build_backport(connection, search, series, proposal)
    findings = findings_of(search, series, candidate)
    if left_out := left_out_by_person(search, series, proposal):
        commits = listed([_named(commit) for commit in left_out], 3)
        lack = f"{proposal.proposal} has a person's work, but no copy of {commits}"
        if candidate.landed and not cache.changes(proposal.tip, candidate.landed):
            reason = f"{lack}, and is merged; to get the rest, delete it and backport again."
            return replace(blank, outcome=Outcome.HELD, cause=Cause.REFUSED, reason=reason)
        warnings += (f"{lack}; add what is missing before it is merged, unless that is meant.",)
        shas = {commit.sha for commit in left_out}
        copied = tuple(each for each in blank.backported if each.commit not in shas)
        blank = replace(blank, backported=copied or blank.backported)
    if candidate.commit == fork_branch.tip:
        but = " outside the kept paths" if findings.kept_paths else ""
        reason = f"{name} would change no file of {branch}{but}, so there is nothing to backport."
        told = replace(blank, conflicts=findings.conflicts, kept_paths=findings.kept_paths)
        return replace(
            told, outcome=Outcome.UP_TO_DATE, reason=reason, backported=(), new_commits=0
        )

    fork = without_credentials(mirror.fork or "")
    command = ("mirrorbot", "resolve", fork, "--branch", branch, "--backport", first.sha[:10])
    view = basic_view(connection, proposal, findings, source, first.sha, _closing(series.commits))
    view = replace(
        view, backported=blank.backported, resolve_command=command, notes=(*warnings, *view.notes)
    )
    side = SideProposal(proposal, candidate, series.base, findings, view if on_forge else None)
    result = put_up(writer, blank, side)
    return replace(
        result,
        reason=_reason(result, name, series, proposal, candidate, command),
        upstream_commit=first.sha,
        new_commits=blank.new_commits,
        warnings=(*warnings, *result.warnings),
    )


def _title(commit: Commit) -> str:
    return identify(commit.message).title or commit.title


def _named(commit: Commit) -> str:
    return f"{commit.sha[:10]} ({_title(commit)[:100]})"


def _listed(series: Series) -> tuple[BackportedCommit, ...]:
    def reason(commit: Commit) -> str:
        if not (stop := series.needed.get(commit.sha)):
            return ""
        paths = listed([displayable(path) for path in stop.paths], 3)
        return f"needed, since {stop.commit.sha[:10]} conflicts in {paths} without it"

    return tuple(BackportedCommit(c.sha, _title(c), reason(c)) for c in series.commits)


def _closing(commits: Sequence[Commit]) -> Changelog:
    """A changelog with nothing but the issues that the copied messages would close."""
    issues = dict.fromkeys(i for commit in commits for i in closing_references(commit.message))
    return Changelog(len(commits), "", [], [], [], list(issues))


def _reason(
    result: SyncResult,
    name: str,
    series: Series,
    proposal: ForkBranch,
    candidate: Candidate,
    command: Sequence[str],
) -> str:
    if series.needed:
        name += f" with the {counted(len(series.needed), 'earlier commit')} that it needs"
    paths = [displayable(path) for path in sorted(candidate.conflicts or candidate.stops)]
    files = f"{counted(len(paths), 'file')} ({listed(paths, 3)})"
    match result.cause:
        case Cause.CONFLICT:
            first = "backport it without --dry-run, then " if result.dry_run else ""
            return f"Backporting {name} conflicts in {files}; {first}run `{shlex.join(command)}`."
        case Cause.NEEDS_MERGE:
            theirs = " and a person's work" if persons_head(proposal) else ""
            return f"{proposal.proposal} holds {name}{theirs}, for a person to merge."
        case Cause.RESOLUTIONS_NEED_REVIEW:
            return (
                f"{proposal.proposal} holds {name}, with the conflicts in {files} resolved; look "
                "that over and merge it."
            )
        case Cause.CLOSED:
            return f"The backport of {name} was closed unmerged; reopen it, or pass --redo."
    return result.reason
