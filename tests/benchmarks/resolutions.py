"""Scores `preview` on real syncs that conflicted, against what the maintainers committed.

    python -m tests.benchmarks.resolutions CLONES LIST

LIST has the columns repo, merge, fork_parent and upstream_parent, separated by tabs. CLONES holds
each repository as OWNER+NAME, OWNER+NAME/repo, OWNER/NAME or NAME. Each sync gets a repository
whose only refs are the merge's two parents, so nothing reaches the answer. Times are CPU seconds
of whole processes.
"""

import argparse
import csv
import json
import os
import resource
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

from tests.support.cli import invoke, spawn
from tests.support.repos import Repo, run_git

MOST_TIME = 5.0


def objects_of(clones, name):
    flat = name.replace("/", "+")
    for folder in (f"{flat}/repo", flat, name, name.partition("/")[2]):
        if (clones / folder).is_dir():
            asked = ("rev-parse", "--path-format=absolute", "--git-path", "objects")
            return run_git(clones / folder, *asked)
    sys.exit(f"{clones} has no clone of {name}.")


def before_the_merge(folder, objects, row):
    repo = Repo.create(folder, "fork")
    (folder / "objects/info/alternates").write_text(f"{objects}\n")
    repo.git("update-ref", "refs/heads/fork", row["fork_parent"])
    repo.git("update-ref", "refs/remotes/upstream/main", row["upstream_parent"])
    return repo


def scored(repo, merge):
    """Each conflicted file's trust and rule, and whether it is what the maintainers committed."""
    ran = invoke("preview", "upstream/main", "--repo", repo, "--json")
    assert ran.exit_code in (0, 3), ran.stderr
    listed = repo.git("ls-tree", "-r", "-z", "--format=%(objectname) %(path)", merge)
    answer = {line[41:]: line[:40] for line in listed.split("\0")}
    return [
        (found["trust"], found["rule"], found["blob"] == answer.get(conflict["path"]))
        if (found := conflict["resolution"])
        else (None, None, False)
        for conflict in json.loads(ran.stdout)["conflicts"]
    ]


def cpu_seconds(*arguments, **options):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    ran = spawn(*arguments, timeout=3600, **options)
    assert ran.returncode in (0, 3), ran.stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report_scores(syncs):
    files = [file for sync in syncs for file in sync]
    tried, same = Counter(f[:2] for f in files), Counter(f[:2] for f in files if f[2])
    for trust, rule in sorted(key for key in tried if key[0] in ("sure", "review")):
        print(f"{trust:7}{rule:40}{same[trust, rule]:4} of {tried[trust, rule]}")

    def right(*trusts):
        return sum(is_same for trust, _, is_same in files if trust in trusts)

    def made(*trusts):
        return sum(trust in trusts for trust, _, _ in files)

    whole = sum(all(is_same and trust != "suggestion" for trust, _, is_same in s) for s in syncs)
    figures = (
        ("Of the sure resolutions", right("sure"), made("sure"), 0.96),
        ("Of sure and review together", right("sure", "review"), made("sure", "review"), 0.85),
        ("Those, of all conflicted files", right("sure", "review"), len(files), 0.35),
        ("With suggestions", right("sure", "review", "suggestion"), len(files), 0.43),
        ("Whole syncs", whole, len(syncs), 0.30),
    )
    for name, count, total, least in figures:
        verdict = "ok" if count >= least * total else "MISSED"
        share = f"{count:4} of {total:3} {count / (total or 1):6.1%}"
        print(f"{name:32}{share}; target {least:.0%}: {verdict}")
    return all(count >= least * total for _, count, total, least in figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clones", type=Path)
    parser.add_argument("list", type=Path)
    parser.add_argument("--time-every", type=int, default=1, metavar="N", help="time each Nth sync")
    parser.add_argument("--cold-every", type=int, default=30, metavar="N", help="with no index")
    parser.add_argument("--home", help="keep the index here, for a quicker second run")
    options = parser.parse_args()
    rows = list(csv.DictReader(options.list.read_text().splitlines(), delimiter="\t"))
    syncs, warm, changelog, cold = [], [], [], []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MIRRORBOT_HOME"] = options.home or f"{folder}/home"
        for at, row in enumerate(rows):
            objects = objects_of(options.clones, row["repo"])
            repo = before_the_merge(Path(folder, f"{at}.git"), objects, row)
            syncs.append(scored(repo, row["merge"]))
            preview = ("preview", "upstream/main", "--repo", repo)
            if at % options.time_every == 0:
                warm.append(cpu_seconds(*preview))
                changelog.append(cpu_seconds("changelog", "fork..upstream/main", "--repo", repo))
            if options.cold_every and at % options.cold_every == 0:
                empty = {"MIRRORBOT_HOME": f"{folder}/cold-{at}"}
                cold.append(cpu_seconds(*preview, env=os.environ | empty))
    holds = report_scores(syncs)
    ratio = median(warm) / median(changelog)
    print(
        f"Median of {len(warm)}: changelog {median(changelog):.2f} s; preview {median(warm):.2f} s"
    )
    if cold:
        print(
            f"Median of {len(cold)} with no index: {median(cold):.1f} s; at most {max(cold):.1f} s"
        )
    print(f"ratio {ratio:.2f}x; target {MOST_TIME}x: {'ok' if ratio <= MOST_TIME else 'MISSED'}")
    return 0 if holds and ratio <= MOST_TIME else 1


if __name__ == "__main__":
    sys.exit(main())
