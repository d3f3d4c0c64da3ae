"""How many removed names are found in real syncs, how many alarms are real, and at what cost.

    python -m tests.benchmarks.names_at_risk CLONES REMOVED_NAMES MERGES

CLONES holds a clone of each repository, as OWNER+NAME or OWNER+NAME/repo. The lists are
tab-separated, with the columns `repo`, `fork_parent` and `upstream_parent`; REMOVED_NAMES also has
`removed` and `used_in`. Alarms are judged by the model-labelled `names_at_risk_labels.csv`.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from statistics import median

from mirrorbot.git.repository import Repository
from mirrorbot.risks import names_at_risk

LABELS = Path(__file__).with_name("names_at_risk_labels.csv")
LEAST_FOUND = 13 / 14
LEAST_REAL = 0.8


def rows_of(path, delimiter="\t"):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def cpu_seconds():
    return sum(os.times()[:4])


class Clones:
    def __init__(self, folder, scratch):
        self.folder, self.scratch = folder, scratch
        self.open = cache(self.open)

    def open(self, name):
        """A bare copy that shares the clone's objects, so that merging leaves the clone alone."""
        clone = self.folder / name.replace("/", "+")
        clone = clone / "repo" if (clone / "repo").exists() else clone
        copy = self.scratch / name
        subprocess.run(["git", "clone", "-q", "--bare", "--shared", clone, copy], check=True)
        return Repository(copy)

    def check(self, row):
        """The sync's names at risk, and the CPU seconds that finding them took."""
        repository = self.open(row["repo"])
        fork, upstream = row["fork_parent"], row["upstream_parent"]
        merged = repository.attempt("merge-tree", "--write-tree", fork, upstream)
        tree = merged.output.decode(errors="replace").partition("\n")[0]
        bases = repository.merge_bases(fork, upstream)
        started = cpu_seconds()
        found = names_at_risk(
            repository, fork=fork, upstream=upstream, bases=bases, merged_tree=tree
        )
        return found, cpu_seconds() - started


def share_found(clones, rows):
    found = 0
    for row in rows:
        risks, _ = clones.check(row)
        if any((risk.name, risk.path) == (row["removed"], row["used_in"]) for risk in risks):
            found += 1
        else:
            print(f"missed: {row['removed']} in {row['used_in']}")
    print(f"Found {found} of {len(rows)} removed names")
    return found / max(len(rows), 1)


def share_real(clones, rows):
    """An alarm is one name in one sync. One that has no label counts as false."""
    labels = {(row["sync"], row["name"]): row["label"] for row in rows_of(LABELS, ",")}
    verdicts, seconds = {}, []
    for row in rows:
        risks, taken = clones.check(row)
        seconds.append(taken)
        for risk in risks:
            key = (row["upstream_parent"][:10], risk.name)
            verdicts[key] = labels.get(key, "unlabelled")
            if verdicts[key] != "real":
                print(f"{verdicts[key]}: {row['repo']} {key[0]} {risk}", flush=True)
    real = [*verdicts.values()].count("real")
    print(f"{real} of {len(verdicts)} alarms in {len(rows)} syncs are real")
    print(f"CPU seconds for a sync: median {median(seconds):.2f}, most {max(seconds):.2f}")
    return real / len(verdicts) if verdicts else 1


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name in ("clones", "removed_names", "merges"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        clones = Clones(arguments.clones, Path(scratch))
        found = share_found(clones, rows_of(arguments.removed_names))
        real = share_real(clones, rows_of(arguments.merges))
    return 0 if found >= LEAST_FOUND and real >= LEAST_REAL else 1


if __name__ == "__main__":
    sys.exit(main())
