"""A service's side of commands: each mirror's are a job that holds no cache and no installation."""

import json
import logging
import time
from collections.abc import Callable
from dataclasses import asdict, replace

from mirrorbot.commands.folders import Interrupted
from mirrorbot.commands.model import Request
from mirrorbot.decoding import from_json
from mirrorbot.errors import MirrorbotError
from mirrorbot.jobs.command_job import make_verdict
from mirrorbot.jobs.sync_job import MirrorRun, SyncJob
from mirrorbot.service.jobs import Job, Target
from mirrorbot.settings.repositories import identity

_PAUSE_AFTER_A_KILL = 60

_log = logging.getLogger(__name__)


def command_job(sync: Job, target: Target, run: MirrorRun) -> Job:
    """The job for the commands that `run` waits for. It goes to the machine that has the cache."""
    upstream = sync.upstream or identity(run.results[0].upstream or "")
    requests = json.dumps([asdict(request) for request in run.wanted])
    return Job("command", sync.account, (target,), upstream=upstream, requests=requests)


def sync_after(job: Job) -> Job:
    return replace(job, kind="sync", requests="", not_before=0)


def run_commands(job: Job, sync: SyncJob, should_stop: Callable[[], bool]) -> list[Job] | MirrorRun:
    """The jobs that follow, or the recorded failure if a command could not be run."""
    requests = from_json(list[Request], json.loads(job.requests))
    try:
        for request in requests:
            _log.info("%s: running %s.", sync.mirror.name, request.title)
            if warning := make_verdict(sync.mirror, sync.context, request, should_stop):
                _log.warning("%s: %s", sync.mirror.name, warning)
    except Interrupted as error:
        _log.info("%s: %s", sync.mirror.name, error)
        return [replace(job, not_before=0 if should_stop() else time.time() + _PAUSE_AFTER_A_KILL)]
    except (MirrorbotError, OSError) as error:
        return sync.fail(requests, error)
    return [sync_after(job)]
