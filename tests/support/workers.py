"""`mirrorbot sync` in a process of its own that has done its imports, so that a kill hits work."""

import multiprocessing
import os
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        "__main__",
        "git",
        "github",
        "alembic.command",
        "jinja2.sandbox",
        "mirrorbot.cli.choosing",
        "mirrorbot.jobs.sync_job",
        "mirrorbot.forges.access",
        "mirrorbot.store",
    ]
)


def _sync(environment, folder, output, started, file_size_limit):
    from mirrorbot.cli import cli

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.stdout = sys.stderr = output.open("w", buffering=1)
    if file_size_limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size_limit, file_size_limit))
    started.send(True)
    cli(["sync"])


class Worker:
    def __init__(self, output, *, file_size_limit=None, **variables):
        self._output = output
        waiting, started = _PROCESSES.Pipe(duplex=False)
        arguments = (os.environ | variables, Path.cwd(), output, started, file_size_limit)
        self._process = _PROCESSES.Process(target=_sync, args=arguments)
        self._process.start()
        started.close()
        waiting.recv()

    def finish(self):
        """The exit status and the output."""
        self._process.join()
        said = self._output.read_text()
        assert "Traceback" not in said, said
        return self._process.exitcode, said

    def kill(self, *, with_children):
        """False if it had ended already."""
        pid, children = self._process.pid, []
        with suppress(ProcessLookupError, FileNotFoundError):
            if with_children and self._process.is_alive():
                os.kill(pid, signal.SIGSTOP)
                children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        for child in children:
            # Each git leads a process group, with its helpers in it.
            with suppress(ProcessLookupError):
                os.killpg(int(child), signal.SIGKILL)
        self._process.kill()
        return self.finish()[0] == -signal.SIGKILL
