"""How the CPU time of `mirrorbot sync` grows with ten times the tags, branches or mirrors.

Each figure is a whole process and its children, on remotes that are folders. Arguments choose
scenarios by a word of their names.
"""

import json
import os
import resource
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import chdir
from functools import partial
from pathlib import Path

from tests.support.cli import spawn
from tests.support.repos import EPOCH, Repo


def timed_sync(mirrors, expected):
    Path("mirrorbot.yml").write_text(json.dumps({"mirrors": mirrors}))
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    ran = spawn("sync", "--json", timeout=3600)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    outcomes = Counter(result["outcome"] for result in json.loads(ran.stdout)["results"])
    assert outcomes == expected, (outcomes, ran.stderr)
    return seconds


def add_commits(repo, parents, label):
    """One commit on each ref, in one process. `parents` has each ref's starting point."""
    stream = "".join(
        f"commit {ref}\ncommitter A <a@example.invalid> {EPOCH + 100} +0000\n"
        f"data <<.\n{label} {ref}\n.\nfrom {parent}\nM 100644 inline {label}\ndata <<.\n{ref}\n.\n"
        for ref, parent in parents.items()
    )
    repo.git("fast-import", "--quiet", stdin=stream.encode())


def new_upstream():
    upstream = Repo.create(Path("upstream.git").absolute())
    return upstream, upstream.commit("Start", {"README": "hello\n"})


def new_tags(count):
    upstream, root = new_upstream()
    fork = upstream.clone(Path("fork.git").absolute())
    add_commits(upstream, {f"refs/tags/v{number}": root for number in range(count)}, "release")
    mirror = {"fork": str(fork), "upstream": str(upstream), "tags": "*"}
    seconds = timed_sync([mirror], {"synced": 1})
    assert fork.refs("refs/tags") == upstream.refs("refs/tags")
    return seconds


def quiet_branches(count, *, patched, warm):
    upstream, root = new_upstream()
    add_commits(upstream, {f"refs/heads/b{number}": root for number in range(count - 1)}, "topic")
    fork = upstream.clone(Path("fork.git").absolute())
    if patched:
        add_commits(fork, fork.refs("refs/heads"), "patch")
    mirror = {"fork": str(fork), "upstream": str(upstream), "branches": "*"}
    return [timed_sync([mirror], {"up-to-date": count}) for _ in range(1 + warm)][-1]


def mirrors_of_one_upstream(count, *, patched, news):
    upstream, root = new_upstream()
    seed, mirrors = upstream.clone(Path("seed.git").absolute()), []
    for number in range(count):
        fork = Repo(shutil.copytree(seed.path, Path(f"fork-{number}.git").absolute()))
        if patched:
            add_commits(fork, {"refs/heads/main": root}, f"patch-{number}")
        mirrors.append({"fork": str(fork), "upstream": str(upstream), "method": "merge"})
    if news:
        upstream.commit("Add a parser", {"parser.txt": "1\n"})
    return timed_sync(mirrors, {"synced" if news else "up-to-date": count})


SCENARIOS = {
    "New tags": (new_tags, 300, 5),
    "Quiet branches, copies": (partial(quiet_branches, patched=False, warm=True), 30, 2),
    "Quiet branches, patched": (partial(quiet_branches, patched=True, warm=True), 30, 2),
    "Quiet branches, patched, no cache": (partial(quiet_branches, patched=True, warm=False), 30, 2),
    "Mirrors, nothing new": (partial(mirrors_of_one_upstream, patched=False, news=False), 30, 11),
    "Mirrors, copies": (partial(mirrors_of_one_upstream, patched=False, news=True), 30, 11),
    "Mirrors, patched": (partial(mirrors_of_one_upstream, patched=True, news=True), 30, 11),
}


def measure(scenario, count):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["MIRRORBOT_HOME"] = str(Path(folder, "home"))
        return scenario(count)


def main(words):
    os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    misses = 0
    for name, (scenario, count, target) in SCENARIOS.items():
        if words and not any(word in name for word in words):
            continue
        few, many = measure(scenario, count), measure(scenario, 10 * count)
        misses += many / few > target
        print(
            f"{name}, {count:,} to {10 * count:,}: {few:.2f} s to {many:.2f} s, {many / few:.1f}x; "
            f"target {target}x: {'MISSED' if many / few > target else 'ok'}",
            flush=True,
        )
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
