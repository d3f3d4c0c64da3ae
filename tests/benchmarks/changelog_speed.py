"""Whole processes side by side on TensorFlow's history: ours, git-cliff and a bare `git log`.

Ours is an installed copy: the wheel of this checkout, in a virtual environment of its own.
Time is the median wall time of runs that take turns, and needs two idle cores; CPU time, children
included, is shown beside it. Memory is measured in a run of its own, as the peak of the resident
memory of a process and all its children together.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.needs import need_path
from tests.support.repos import run_git

PROJECT = Path(__file__).parents[2]
GIT_CLIFF = Path(sys.executable).with_name("git-cliff")
MOST_MEBIBYTES = 250
FORMATS = ("markdown", "json")
CLIFF_CONFIG = r"""
[git]
conventional_commits = false
filter_unconventional = false
commit_parsers = [
    { message = '^\[(?P<tag>[^\]]+)\]', group = "${tag}" },
    { message = '.*', group = "Other" },
]
"""


class Target(NamedTuple):
    revisions: str
    runs: int
    time_ratio: float


TARGETS = (
    Target("v1.7.0..v1.8.0", runs=11, time_ratio=1.0),
    Target("v1.6.0..main", runs=5, time_ratio=0.7),
    Target("main", runs=3, time_ratio=0.5),
)


def install(folder):
    """Install this checkout as a user would, and return its command."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    pip = [folder / "bin" / "pip", "install", "-q", "--disable-pip-version-check"]
    subprocess.run([*pip, "-c", PROJECT / "constraints.txt", PROJECT], check=True)
    return folder / "bin" / "mirrorbot"


def commands(revisions, ours, cliff_config):
    # git-cliff takes only `A..B`; with no range it reads all of HEAD.
    cliff_range = [revisions] if ".." in revisions else []
    return {
        "floor": ["git", "log", "--no-renames", "--name-only", revisions],
        "git-cliff": [GIT_CLIFF, "--offline", "--config", cliff_config, *cliff_range],
    } | {name: [ours, "changelog", revisions, "--format", name] for name in FORMATS}


def start(command, repo):
    environment = os.environ | {"MIRRORBOT_HOME": tempfile.mkdtemp(dir=repo.parent)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command, cwd=repo, env=environment, **quiet)


def seconds(command, repo):
    """Wall time and CPU time."""
    began, before = time.perf_counter(), os.times()
    assert start(command, repo).wait() == 0, command
    wall, after = time.perf_counter() - began, os.times()
    user = after.children_user - before.children_user
    return wall, user + after.children_system - before.children_system


def peak_mebibytes(command, repo):
    process, peak = start(command, repo), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(process.pid)
            family = [parent, *parent.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.005)
    assert process.returncode == 0, command
    return peak / 2**20


def measure(target, repo, ours, cliff_config):
    """Prints the rows of one range, and says whether its targets hold."""
    programs = commands(target.revisions, ours, cliff_config)
    memory = {name: peak_mebibytes(command, repo) for name, command in programs.items()}
    rounds = [
        {name: seconds(command, repo) for name, command in programs.items()}
        for _ in range(target.runs)
    ]
    median = {name: statistics.median(times[name][0] for times in rounds) for name in programs}
    cpu = {name: statistics.median(times[name][1] for times in rounds) for name in programs}
    commits = int(run_git(repo, "rev-list", "--count", target.revisions))
    all_hold = True
    for name in programs:
        ratio, verdict = median[name] / median["git-cliff"], ""
        if name in FORMATS:
            holds = ratio <= target.time_ratio and memory[name] <= MOST_MEBIBYTES
            verdict = f"{target.time_ratio}x, {MOST_MEBIBYTES} MiB: {'ok' if holds else 'MISSED'}"
            all_hold &= holds
        print(
            f"{target.revisions:<16}{commits:>8,}  {name:<10}{median[name]:>8.2f}"
            f"{median[name] / median['floor']:>9.2f}x{ratio:>12.2f}x"
            f"{cpu[name]:>7.2f}{memory[name]:>7.0f}  {verdict}",
            flush=True,
        )
    return all_hold


def main():
    os.environ.pop("PYTHONPATH", None)
    bundle = need_path("MIRRORBOT_HISTORIES").absolute() / "tensorflow.bundle"
    with tempfile.TemporaryDirectory() as folder:
        repo, cliff_config = Path(folder, "tensorflow.git"), Path(folder, "cliff.toml")
        run_git(folder, "clone", "-q", "--mirror", str(bundle), str(repo))
        run_git(repo, "symbolic-ref", "HEAD", "refs/heads/main")
        cliff_config.write_text(CLIFF_CONFIG)
        ours = install(Path(folder, "venv"))
        print(
            f"{'Range':<16}{'Commits':>8}  {'Program':<10}{'Seconds':>8}{'To floor':>10}"
            f"{'To git-cliff':>13}{'CPU':>7}{'MiB':>7}  Target"
        )
        verdicts = [measure(target, repo, ours, cliff_config) for target in TARGETS]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
