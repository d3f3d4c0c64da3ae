"""Puts a cause into words, with its remedy."""

import shlex

from mirrorbot.render.proposals import render_status
from mirrorbot.results import Cause, Outcome
from mirrorbot.settings.model import Config, Method
from mirrorbot.sync.build.builder import Build
from mirrorbot.sync.describe.description import Findings
from mirrorbot.sync.gate.stops import Stop
from mirrorbot.sync.hints import resolve_command
from mirrorbot.sync.observe.observation import Observation
from mirrorbot.sync.observe.target import LAST_CLEAN
from mirrorbot.sync.stored.state import Bisection, State
from mirrorbot.wording import counted, listed, span

_VERBS = {
    "merge": "Merged {new} into {branch}",
    "squash": "Squashed {new} into {branch}",
    "rebase": "Rebased {new} onto {branch}",
    "fast-forward": "Fast-forwarded {branch} by {new}",
}
_SENTENCES = {
    Cause.HOLD_LABEL: "The pull request has the label {label}; remove it to go on.",
    Cause.UNDONE: "The sync to {names} was undone; sync with --redo to bring it in again.",
    Cause.CONFLICT_MARKERS: "{proposal} has conflict markers in {names}; remove them and push.",
    Cause.CHECKS_FAILED: "Checks are failing: {names}; fix or rerun them.",
    Cause.CHECKS_PENDING: "Waiting for checks to finish: {names}.",
    Cause.CHECKS_NEVER_STARTED: (
        "Required checks never started: {names}; start them, or change the branch's protection."
    ),
    Cause.CHECKS_OUTDATED: (
        "{branch} has moved {outdated} in a row before a proposal could pass and land, and each "
        "has to be checked with its newest commit. Pause merging to {branch} until this one has "
        "passed {names}, or use a merge queue, the merge method or protection that is not strict."
    ),
    Cause.CHECKS_KEEP_FAILING: (
        "Every proposal for {limit} or more has failed {failing}; fix that, or set `bisect` to "
        "find the commit. The newest one waits for {names}."
    ),
    Cause.WAIT_LIMIT: (
        "Still waiting for {names} after {limit} (`wait_limit`); rerun or cancel what is stuck, "
        "or sync with --redo to propose upstream's newer commits."
    ),
    Cause.NEEDS_REVIEW: "The pull request needs {names}.",
    Cause.MERGE_QUEUE: "Waiting for {names}.",
    Cause.COMMAND_PENDING: "Waiting for {names} to run.",
    Cause.VERIFY_FAILED: "`verify` failed on the proposal; push a fix to {proposal} or {branch}.",
    Cause.FORK_FAILS_TOO: (
        "The proposal fails {names}, but the fork's own tip fails too, so no upstream commit is "
        "blamed; mend {branch} first."
    ),
}
_TOLD_BY_THE_TEXT = (Cause.CONFLICT, Cause.NEEDS_MERGE)


def has_everything(branch: str, upstream_commit: str) -> str:
    return f"{branch} has every upstream commit up to {upstream_commit[:10]}."


def rewrite_news(seen: Observation) -> str:
    assert seen.rewrite
    return (
        f"Upstream rewrote its history: {seen.upstream_branch} no longer contains "
        f"{seen.rewrite.lost[:10]}"
    )


def reason_for(stop: Stop, seen: Observation, build: Build, state: State) -> str:
    """Say what stands in the way, and what a search for the first bad commit has found."""
    search = state.search if stop.follows_search else None
    lead = _search_news(search, seen) if search else _sentence(stop, seen, build, state)
    return f"{lead} {_sentence(stop.also, seen, build, state)}" if stop.also else lead


def status_for(stop: Stop, seen: Observation, build: Build, state: State, config: Config) -> str:
    """Write the paragraph with which the pull request says what it is waiting for."""
    if stop.cause in _TOLD_BY_THE_TEXT:
        return status_for(stop.also, seen, build, state, config) if stop.also else ""
    reason = reason_for(stop, seen, build, state)
    if stop.cause in (Cause.CHECKS_PENDING, Cause.CHECKS_EXPECTED) and stop.names:
        reason = f"Waiting for checks: {listed(stop.names, 20)}."  # No edit when they start.
    elif stop.cause is Cause.MERGE_QUEUE:
        reason = "Waiting for the merge queue."
    return render_status(reason, stop.output, templates=config.templates)


def news_of(seen: Observation, build: Build, findings: Findings, backup_ref: str | None) -> str:
    """Say what a landing did."""
    branch, commits, candidate = seen.fork_branch.name, build.range, build.candidate
    assert candidate
    new = counted(commits.new_commits, "upstream commit")
    if candidate.style == "fast-forward" and candidate.commit != commits.target:
        news = _VERBS["merge"].format(new=new, branch=branch)  # The proposal is a merge commit.
    elif candidate.style != "reset":
        news = _VERBS[candidate.style].format(new=new, branch=branch)
    elif build.method.replays:
        news = f"Replayed the fork's commits on top of {new}"
    else:
        news = f"Reset {branch} to upstream's {commits.target[:10]}, taking in {new}"
    if findings.conflicts:
        paths = [conflict.path for conflict in findings.conflicts]
        news += f", resolving {counted(len(paths), 'conflicted file')} ({listed(paths, 3)})"
    if findings.left_behind:
        news += f", leaving out {counted(findings.left_behind, 'upstream commit')} of its old base"
    if candidate.dropped:
        titles = tuple(f"{each.commit[:10]} {each.title[:60]}" for each in candidate.dropped)
        news += f", dropping {counted(len(titles), 'commit')} ({listed(titles, 3)})"
    if backup_ref and (build.rewrites_branch or candidate.style == "squash"):
        news += f"; the backup is {backup_ref}"
    return f"{news}."


def _sentence(stop: Stop, seen: Observation, build: Build, state: State) -> str:
    if stop.detail:
        return stop.detail
    if stop.cause in _WORDERS:
        return _WORDERS[stop.cause](stop, seen, build)
    return _SENTENCES.get(stop.cause, "Waiting for {names}.").format(
        names=listed(stop.names, 5) or "its checks",
        branch=seen.fork_branch.name,
        proposal=seen.fork_branch.proposal,
        label=seen.mirror.hold_label,
        limit=span(seen.mirror.wait_limit.total_seconds()),
        outdated=counted(state.outdated, "time"),
        failing=listed(state.failing, 5),
    )


def _search_news(search: Bisection, seen: Observation) -> str:
    checks = listed(search.checks, 5) or "`verify`"
    if not search.finished:
        return f"The sync fails {checks}; searching for the first upstream commit that does."
    remedy = f"fix {seen.fork_branch.name} for it, or wait for upstream to mend it"
    if bad := search.first_bad:
        number = f", pull request {bad.pull_request}" if bad.pull_request else ""
        named = f"{bad.commit[:10]} ({bad.title[:100]}{number})"
        return f"Upstream's {named} is the first commit that fails {bad.check}; {remedy}."
    return (
        f"One of the {search.suspects} upstream commits up to {(search.confirming or '')[:10]} is "
        f"the first that fails {checks}, and the earlier ones cannot be tried alone; {remedy}."
    )


def _expected(stop: Stop, seen: Observation, build: Build) -> str:
    if stop.names:
        return f"Waiting for required checks to start: {listed(stop.names, 5)}."
    return "Waiting for the fork's checks to start."


def _out_of_date(stop: Stop, seen: Observation, build: Build) -> str:
    branch, proposal = seen.fork_branch.name, seen.fork_branch.proposal
    remedy = (
        f"merge {branch} into {proposal}" if seen.persons_proposal else "set `proposal: merged`"
    )
    return (
        f"The pull request needs to be up to date with {branch}, as protection requires; {remedy}."
    )


def _rewritten(stop: Stop, seen: Observation, build: Build) -> str:
    assert seen.rewrite
    if not build.range.bases:
        return (
            f"{rewrite_news(seen)}, nor any other commit of the fork's; move the fork's work "
            "over by hand, or use --method hardreset, which keeps a backup."
        )
    follow = ", or set follow_rewrites" if seen.rewrite.only_a_copy else ""
    return f"{rewrite_news(seen)}; look it over, then sync with --accept-rewrite{follow}."


def _closed(stop: Stop, seen: Observation, build: Build) -> str:
    closed = f"Pull request {stop.names[0]} for upstream's {build.range.target[:10]} was closed"
    if stop.outcome is Outcome.HELD:
        return (
            f"{closed} with a person's commits on {seen.fork_branch.proposal}; reopen it, or "
            "delete that branch so that upstream's new commits can be proposed."
        )
    return f"{closed} unmerged; reopen it, sync with --redo, or wait for upstream to move."


def _persons_proposal(stop: Stop, seen: Observation, build: Build) -> str:
    proposal = seen.fork_branch.proposal
    if not build.candidate:
        return (
            f"{proposal} holds a person's commits, which the bot will not overwrite; merge or "
            "delete that branch so that upstream's new commits can be proposed."
        )
    later = counted(build.range.later_commits, "newer upstream commit")
    return (
        f"A person has pushed to {proposal}, so the bot will not add {later} to it; merge it, or "
        "delete the branch."
    )


def _conflict(stop: Stop, seen: Observation, build: Build) -> str:
    fork, branch = seen.mirror.fork or "FORK", seen.fork_branch.name
    command = shlex.join(resolve_command(fork, branch, seen.method))
    clean = ", or sync with --to last-clean" if build.last_clean else ""
    if seen.mirror.to == LAST_CLEAN and not seen.persons_proposal:
        clean = ", since no earlier one syncs cleanly either"
    new, files = (
        counted(build.range.new_commits, "upstream commit"),
        counted(len(stop.names), "file"),
    )
    return f"Syncing {new} conflicts in {files} ({listed(stop.names, 3)}); run `{command}`{clean}."


def _needs_merge(stop: Stop, seen: Observation, build: Build) -> str:
    proposal, commits = seen.fork_branch.proposal, build.range
    new = counted(commits.new_commits, "upstream commit")
    if seen.persons_proposal:
        return f"{proposal} holds {new} and a person's work, ready to merge."
    why = f"the method is {seen.method}"
    if seen.method is Method.AUTO:
        why = f"the fork has {counted(commits.work.count, 'commit')} of its own"
    return f"{proposal} holds {new} for a person to merge, since {why}."


def _resolved(stop: Stop, seen: Observation, build: Build) -> str:
    assert build.candidate
    paths = sorted(conflict.path for conflict in build.candidate.stops.values())
    new, files = counted(build.range.new_commits, "upstream commit"), counted(len(paths), "file")
    otherwise = {
        "propose": ", or set `resolutions` to let such syncs land",
        "land-sure": ", since not all of that is sure",
        "land-checked": ", since no check has run on it",
    }.get(seen.mirror.resolutions, "")
    return (
        f"{seen.fork_branch.proposal} holds {new}, with the conflicts in {files} resolved "
        f"({listed(paths, 3)}); look that over and merge it"
        f"{otherwise if stop.outcome is Outcome.HELD else ''}."
    )


_WORDERS = {
    Cause.CHECKS_EXPECTED: _expected,
    Cause.UPSTREAM_REWRITTEN: _rewritten,
    Cause.CLOSED: _closed,
    Cause.OUT_OF_DATE: _out_of_date,
    Cause.PERSONS_PROPOSAL: _persons_proposal,
    Cause.CONFLICT: _conflict,
    Cause.NEEDS_MERGE: _needs_merge,
    Cause.RESOLUTIONS_NEED_REVIEW: _resolved,
}
