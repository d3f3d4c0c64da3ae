"""The changelog against maintainers' own release notes, and its time against a released copy.

    python -m tests.benchmarks.release_notes CLONES LIST RELEASED

CLONES holds a clone of each project, as `OWNER/NAME`, `OWNER+NAME` or `NAME`, perhaps in a folder
`repo`. LIST is a file with tabs between `repo`, `range`, `kind`, `identifier` and `commits`, any
one of which counts. RELEASED is the source folder of the version to compare with.

A highlight is real if LIST has it, or if release_note_labels.csv says so. Those labels are
model-labelled, from each change's message, notes and diff: real means that it removes, breaks or
deprecates something that users outside the project can rely on. One with no label counts as false.
"""

import compileall
import csv
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import mirrorbot
from mirrorbot.changelog import read_changelog
from mirrorbot.render.changelogs import MOST_LINES, render_changelog

LABELS = Path(__file__).with_name("release_note_labels.csv")
REASONS = ("breaking", "security", "deprecation")
FOUND_TARGET, SHOWN_TARGET, REAL_TARGET, TIME_TARGET = 39 / 43, 13 / 14, 0.9, 1.5
RUNS = 7


def find_clone(clones, name):
    folders = [clones / each for each in (name, name.replace("/", "+"), name.partition("/")[2])]
    for folder in filter(Path.is_dir, folders):
        return folder / "repo" if (folder / "repo").is_dir() else folder
    sys.exit(f"There is no clone of {name} in {clones}.")


def score(clone, revisions, rows, labels):
    """Whether each break is found, each feature shown and each highlight real; and the lines."""
    changelog = read_changelog(clone, revisions)
    summary = render_changelog(changelog)
    flagged = [item for item in changelog.highlights if item.reason in REASONS]
    shown = [change for change in changelog.changes if change.commits[0][:10] in summary]
    found, features, listed = [], [], set()
    for row in rows:
        commits, is_feature = set(row["commits"].split(",")), row["kind"] == "feature"
        is_there = any(commits & set(item.commits) for item in (shown if is_feature else flagged))
        (features if is_feature else found).append(is_there)
        listed |= set() if is_feature else commits
        if not is_there:
            print(f"  missed: {row['kind']} {row['identifier']}")
    real = []
    for item in flagged:
        label = "1" if listed & set(item.commits) else labels.get(item.commits[0][:12])
        real.append(label == "1")
        if label != "1":
            verdict = "false" if label else "unlabelled"
            print(f"  {verdict}: {item.reason} {item.commits[0][:12]} {item.title[:100]}")
    return found, features, real, summary.count("\n")


def seconds(source, clone, revisions):
    """Wall time and CPU time of a whole process, with git."""
    command = [sys.executable, "-P", "-m", "mirrorbot", "changelog", "--repo", clone, revisions]
    began, before = time.perf_counter(), os.times()
    environment = os.environ | {"PYTHONPATH": str(source)}
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    wall, after = time.perf_counter() - began, os.times()
    return wall, sum(after[2:4]) - sum(before[2:4])


def time_ratios(sources, clone, revisions):
    rounds = [[seconds(source, clone, revisions) for source in sources] for _ in range(RUNS)]
    return [statistics.median(ours[at] / theirs[at] for ours, theirs in rounds) for at in (0, 1)]


def main(clones, listing, released):
    ranges = defaultdict(list)
    for row in csv.DictReader(listing.read_text().splitlines(), delimiter="\t"):
        ranges[row["repo"], row["range"]].append(row)
    labels = {row["commit"]: row["real"] for row in csv.DictReader(LABELS.read_text().splitlines())}
    sources = [Path(mirrorbot.__file__).parents[1], released]
    for source in sources:
        compileall.compile_dir(source / "mirrorbot", quiet=1)
    totals, all_hold = ([], [], []), True
    for (name, revisions), rows in ranges.items():
        print(name, revisions, flush=True)
        clone = find_clone(clones, name)
        *results, lines = score(clone, revisions, rows, labels)
        for total, result in zip(totals, results, strict=True):
            total += result
        wall, cpu = time_ratios(sources, clone, revisions)
        print(f"  {lines} lines, {wall:.2f}x the time (target {TIME_TARGET}x), {cpu:.2f}x the CPU")
        all_hold &= lines <= MOST_LINES and wall <= TIME_TARGET
    names = (
        "Breaks, removals and deprecations found",
        "Features shown",
        "Highlights that are real",
    )
    for name, total, target in zip(
        names, totals, (FOUND_TARGET, SHOWN_TARGET, REAL_TARGET), strict=True
    ):
        holds = sum(total) / len(total) >= target if total else True
        print(
            f"{name}: {sum(total)} of {len(total)} (target {target:.0%})",
            "ok" if holds else "MISSED",
        )
        all_hold &= holds
    return 0 if all_hold else 1


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    sys.exit(main(*(Path(argument).absolute() for argument in sys.argv[1:])))
