"""How balanced and how steady the derived areas are, on real histories."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from mirrorbot.changelog import read_changelog
from mirrorbot.changelog.model import OTHER_AREA
from tests.support.needs import need_path
from tests.support.repos import run_git

TARGETED = ("tensorflow", "jax", "abseil", "tfjs")
HELD_OUT = ("tensorboard",)
BALANCED_TARGET = 0.9
STEADY_TARGET = 0.95
STEADINESS_PROBES = 12


def successive_ranges(repo, size):
    """Revision lists that cut the history into ranges of about `size` commits, oldest first."""
    commits = run_git(repo, "rev-list", "--topo-order", "--reverse", "--parents", "main")
    rows = [line.split() for line in commits.splitlines()]
    tips, ranges = set(), []
    for start in range(0, len(rows) - size + 1, size):
        known = sorted(tips)
        for commit, *parents in rows[start : start + size]:
            tips = tips.difference(parents) | {commit}
        ranges.append([*sorted(tips), *(f"^{commit}" for commit in known)])
    return ranges


def faults(changelog):
    sizes = {area.name: len(area.changes) for area in changelog.areas}
    total = sum(sizes.values())
    checks = {
        "Other": sizes.get(OTHER_AREA, 0) > 0.05 * total,
        "largest": max(sizes.values(), default=0) > 0.35 * total,
        "count": len(sizes) > 30,
    }
    return [name for name, failed in checks.items() if failed]


def names(repo, revisions):
    changes = read_changelog(repo, revisions).changes
    return {(change.commits[0], change.title): change.area for change in changes}


def joined(ranges):
    """One range that covers several successive ones."""
    tips = [revision for revision in ranges[-1] if not revision.startswith("^")]
    return tips + [revision for revision in ranges[0] if revision.startswith("^")]


def steadiness(repo):
    """The share of a day's changes that keep their area's name in the weeks before and after.

    A day is 20 commits. It is read alone, as the end of 200 commits, and as the start of 200.
    """
    days = successive_ranges(repo, 20)
    same = total = 0
    first = len(days) // 4
    for day in range(first, len(days) - 10, (len(days) - first) // STEADINESS_PROBES):
        alone = names(repo, days[day])
        for week in (days[day - 9 : day + 1], days[day : day + 10]):
            in_week = names(repo, joined(week))
            shared = alone.keys() & in_week.keys()
            same += sum(alone[change] == in_week[change] for change in shared)
            total += len(shared)
    return same / total


def main():
    print(f"{'history':<13}{'ranges':>7}{'balanced':>10}{'steady':>8}  misses")
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        for name in (*TARGETED, *HELD_OUT):
            bundle = need_path("MIRRORBOT_HISTORIES") / f"{name}.bundle"
            run_git(folder, "clone", "-q", "--mirror", str(bundle), name)
            repo = Path(folder, name)
            found = [faults(read_changelog(repo, r)) for r in successive_ranges(repo, 500)]
            balanced, steady = found.count([]) / len(found), steadiness(repo)
            misses = Counter(fault for of_range in found for fault in of_range)
            note = ", ".join(f"{fault} {count}" for fault, count in misses.items()) or "none"
            if name in TARGETED:
                missed |= balanced < BALANCED_TARGET or steady < STEADY_TARGET
            else:
                note += " (held out: no target)"
            print(f"{name:<13}{len(found):>7}{balanced:>10.0%}{steady:>8.1%}  {note}")
    print(f"{'target':<20}{BALANCED_TARGET:>10.0%}{STEADY_TARGET:>8.1%}")
    print("Balanced: at most 5% in Other, no area over 35% and at most 30 areas, in 500 commits.")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
