"""What a pass over an App's fleet costs: `mirrorbot sync` as a process, against the fake GitHub."""

import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import chdir, contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from mirrorbot.jobs import sync_job
from tests.fakes.github.server import FakeGitHub
from tests.support.app_scene import AppScene, pull_yml
from tests.support.hosts import GitHubHost

# The command as it is, with counters around it.
_MEASURED = """
import atexit, json, re, sys, time
from mirrorbot.cli import main
from mirrorbot.sync import arrivals

counts = {"processes": 0, "changelogs": 0}
read_changelog = arrivals.read_changelog

def counted(*arguments, **options):
    counts["changelogs"] += 1
    return read_changelog(*arguments, **options)

def watch(event, _):
    counts["processes"] += event in ("subprocess.Popen", "os.system", "os.fork")

def report():
    peak = int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
    json.dump(counts | {"mib": peak / 1024, "cpu": time.process_time()}, open("cost.json", "w"))

arrivals.read_changelog = counted
sys.addaudithook(watch)
atexit.register(report)
main()
"""


@contextmanager
def scene():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        root = Path(folder)
        with FakeGitHub(root / "github", validate=False) as fake:
            variables = {"MIRRORBOT_HOME": str(root / "home"), "GIT_CONFIG_GLOBAL": os.devnull}
            with patch.dict(os.environ, fake.environment | variables | {"GITHUB_TOKEN": ""}):
                yield AppScene(GitHubHost(fake), root)


def one_pass(app, expected):
    app.fake.requests.clear()
    command = [sys.executable, "-c", _MEASURED, "sync", "--json"]
    ran = subprocess.run(command, capture_output=True, text=True)
    outcomes = Counter(result["outcome"] for result in json.loads(ran.stdout)["results"])
    assert outcomes == expected, (outcomes, ran.stderr)
    cost = json.loads(Path("cost.json").read_text())
    return SimpleNamespace(requests=len(app.fake.requests), **cost)


def add_copies(app, count, account="acme", name="fork"):
    refs = app.upstream.state.refs()
    for number in range(count):
        app.fake.fork(app.upstream.state, f"{account}/{name}-{number}", first_refs=refs)


def add_patched_forks(app, count):
    """One is really synced. The rest copy its refs, pull request and result, to save time."""
    model = app.fork(files={".github/pull.yml": pull_yml("none")})
    app.move_upstream()
    results, sync_mirror = [], sync_job.sync_mirror

    def as_the_model(mirror, context, **options):
        results[:] = results or sync_mirror(mirror, context, **options)
        return [replace(results[0], mirror=mirror.name, fork=mirror.fork)]

    with patch.object(sync_job, "sync_mirror", as_the_model):
        app.sync()
        refs = model.state.refs()
        for number in range(count - 1):
            fork = app.fake.fork(app.upstream.state, f"acme/fork-{number}", first_refs=refs)
            fork.pulls.append(replace(model.state.pulls[0], source=fork))
        app.sync()


def quiet_rows(label, cost):
    yield f"{label}: requests", cost.requests, 40
    yield f"{label}: git processes", cost.processes, 0
    yield f"{label}: MiB", cost.mib, 199


def copies():
    costs = {}
    for count in (1_000, 10_000):
        with scene() as app:
            add_copies(app, count)
            fresh = one_pass(app, {"up-to-date": count})
            costs[count] = one_pass(app, {"up-to-date": count})
            if count == 1_000:
                yield from quiet_rows("1,000 copies, fresh disk", fresh)
                yield from quiet_rows("1,000 copies, nothing new", costs[count])
                for account in ("b", "c", "d", "e", "f"):
                    app.fake.app.install(account)
                    add_copies(app, 10, account)
                more = one_pass(app, {"up-to-date": count + 50}).requests - costs[count].requests
                yield "each further installation: requests", more / 5, 3
    small, large = costs.values()
    yield "10,000 copies, nothing new: requests", large.requests, None
    yield "10,000 copies, nothing new: MiB", large.mib, None
    yield "10,000 copies: CPU time over that of 1,000", large.cpu / small.cpu, 12


def patched():
    with scene() as app:
        add_patched_forks(app, 1_000)
        cost = one_pass(app, {"proposed": 1_000})
        yield from quiet_rows("1,000 with pull.yml and an open proposal", cost)


def moved():
    """Half of the forks are one commit further behind, which makes two ranges."""
    with scene() as app:
        add_copies(app, 50, name="older")
        app.move_upstream()
        add_copies(app, 50, name="newer")
        app.upstream.commit("Add the weights", {"weights": random.Random(1).randbytes(200_000)})
        cost = one_pass(app, {"synced": 100})
        fetches = [each for each in app.fake.log("fetch") if each.path.startswith("/upstream/")]
        sizes = [int(each.headers.get("content-length", 1e9)) for each in app.fake.log("push")]
        label = "100 copies, upstream moved by 200 kB"
        yield f"{label}: upstream fetches", len(fetches), 1
        yield f"{label}: changelogs for 2 ranges", cost.changelogs, 2
        yield f"{label}: largest push, kB", max(sizes) / 1000, 5
        yield (
            f"{label}: refused for rate",
            sum(r.status in (403, 429) and r.method == "POST" for r in app.fake.requests),
            0,
        )
        yield f"{label}: API requests a fork", len(app.fake.log("read", "write")) / 100, None


def main(names):
    missed = False
    print(f"{'Work':<66}{'Ours':>8}{'At most':>9}")
    for part in (copies, patched, moved):
        for label, value, most in part() if not names or part.__name__ in names else ():
            is_miss = most is not None and value > most
            missed |= is_miss
            target = "-" if most is None else most
            print(f"{label:<66}{round(value, 1):>8g}{target:>9}{'  MISSED' * is_miss}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
