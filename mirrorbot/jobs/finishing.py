"""Ends a one-off pass: runs the commands that its syncs wait for, and finishes those syncs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from mirrorbot.errors import MirrorbotError
from mirrorbot.jobs.sync_job import MirrorRun, SyncJob
from mirrorbot.results import Outcome, SyncResult
from mirrorbot.settings.repositories import identity
from mirrorbot.sync.outcomes import combined

# A replay may need a command for each patch. It stays below the number of verdicts that are kept.
MOST_ROUNDS = 150


def with_commands_run(runs: Iterable[MirrorRun]) -> Iterator[MirrorRun]:
    """The runs in their order, each with one result for each branch, however many syncs it took."""
    moved: set[str] = set()
    for run in list(runs):
        if run.job and (run.wanted or identity(run.job.mirror.upstream or "") in moved):
            # Its upstream may be a fork that has landed something since this mirror ran.
            before, run = _tips(run), _finish(run.job, run)
            if run.job and run.job.mirror.fork and _tips(run) != before:
                moved.add(identity(run.job.mirror.fork))
        yield run


def _finish(job: SyncJob, run: MirrorRun) -> MirrorRun:
    from mirrorbot.jobs.command_job import make_verdict

    latest = run
    for _ in range(MOST_ROUNDS):
        try:
            for request in latest.wanted:
                if job.context.progress:
                    job.context.progress(f"{job.mirror.name}: running {request.title}", 0)
                if warning := make_verdict(job.mirror, job.context, request):
                    run = replace(run, warnings=(*run.warnings, warning))
        except (MirrorbotError, OSError) as error:
            return _followed_by(run, job.fail(latest.wanted, error))
        latest = job.run()
        run = _followed_by(run, latest)
        if not latest.wanted:
            return run
    limit = f"It still wants commands after {MOST_ROUNDS} rounds of them; a later run will go on."
    return _followed_by(run, job.fail(latest.wanted, MirrorbotError(limit)))


def _followed_by(earlier: MirrorRun, later: MirrorRun) -> MirrorRun:
    waited = {request.branch for request in earlier.wanted}
    results: dict[str | None, SyncResult] = {result.branch: result for result in earlier.results}
    for result in later.results:
        # A sync that fails before it reaches any branch speaks for those that waited.
        is_general = result.branch is None and None not in results
        for branch in sorted(waited) if is_general and waited else [result.branch]:
            if branch not in results:
                results[branch] = result
            elif branch in waited or result.outcome is not Outcome.UP_TO_DATE:
                results[branch] = combined(results[branch], replace(result, branch=branch))
    return replace(
        later,
        results=list(results.values()),
        store_error=earlier.store_error or later.store_error,
        warnings=(*earlier.warnings, *later.warnings),
    )


def _tips(run: MirrorRun) -> list[str | None]:
    return [result.after for result in run.results]
