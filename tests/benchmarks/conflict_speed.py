"""A dry run of a real conflicted sync against the changelog of the same range.

Both are whole processes, taking turns, with a warm cache; the figures are medians of wall time.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.support.cli import spawn
from tests.support.needs import need_path
from tests.support.repos import run_git

FORK, UPSTREAM, RUNS, TARGET = "vendor-v0.8.0", "jax-v0.8.1", 7, 5.0


def seconds(arguments, status):
    began = time.perf_counter()
    ran = spawn(*arguments)
    assert ran.returncode == status, ran.stderr
    return time.perf_counter() - began


def main():
    bundle = need_path("MIRRORBOT_HISTORIES").absolute() / "jax.bundle"
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MIRRORBOT_HOME"] = str(Path(folder, "home"))
        history = Path(folder, "jax.git")
        run_git(folder, "clone", "-q", "--mirror", str(bundle), str(history))
        for name, revision in (("fork.git", FORK), ("upstream.git", UPSTREAM)):
            run_git(folder, "clone", "-q", "--bare", "--branch=main", str(history), name)
            run_git(
                Path(folder, name), "branch", "-f", "main", run_git(history, "rev-parse", revision)
            )
        sync = [
            "sync",
            Path(folder, "fork.git"),
            "--upstream",
            Path(folder, "upstream.git"),
            "--dry-run",
        ]
        changelog = ["changelog", f"{FORK}..{UPSTREAM}", "--repo", history]
        (result,) = json.loads(spawn(*sync, "--json").stdout)["results"]
        rounds = [(seconds(sync, 3), seconds(changelog, 0)) for _ in range(RUNS)]
    dry_run, alone = map(statistics.median, zip(*rounds, strict=True))
    holds = dry_run / alone <= TARGET
    found = f"{result['new_commits']} commits, {len(result['conflicts'])} conflicts"
    print(f"JAX, {FORK} against {UPSTREAM}: {found}")
    print(f"changelog {alone:.2f} s; sync --dry-run {dry_run:.2f} s")
    print(f"ratio {dry_run / alone:.2f}x; target {TARGET}x: {'ok' if holds else 'MISSED'}")
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
