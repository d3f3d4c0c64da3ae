"""Precision and recall of the "breaking" and "security" highlights, against model-made labels.

highlight_labels.csv holds commit ids of the real histories, model-labelled from each change's
title and the start of its body:

- breaking: it deliberately stops users' code or set-ups from working as before. It removes or
  renames something public, changes a default, drops a platform or version, or says that it breaks.
- security: it mends a vulnerability or a memory-safety fault, or upgrades a dependency for one.

| Sample   | Drawn at random from                                      | Shaped the rules |
| tuning   | the changes of tensorflow and jax, in two draws of 300    | yes              |
| held-out | the same, 300 other changes                               | no               |
| flagged  | what the finished rules flag in all five, not seen before | no               |

Positives are rare, so only `flagged` gives a precision worth the name. After changing a rule,
draw and label that sample anew.
"""

import csv
import sys
import tempfile
from pathlib import Path

from mirrorbot.changelog import read_changelog
from tests.support.needs import need_path
from tests.support.repos import run_git

LABELS = Path(__file__).with_name("highlight_labels.csv")
PRECISION_TARGET = 0.8
ID_LENGTH = 12


def flags_in(history):
    with tempfile.TemporaryDirectory() as folder:
        bundle = need_path("MIRRORBOT_HISTORIES") / f"{history}.bundle"
        run_git(folder, "clone", "-q", "--mirror", str(bundle), ".")
        highlights = read_changelog(folder, "main").highlights
    return {(item.reason, commit[:ID_LENGTH]) for item in highlights for commit in item.commits}


def share(part, whole):
    return f"{part / whole:.2f} ({part}/{whole})" if whole else "none flagged"


def main():
    rows = list(csv.DictReader(LABELS.read_text().splitlines()))
    flags = set().union(*map(flags_in, {row["history"] for row in rows}))
    print(f"{'reason':<10}{'sample':<10}{'labels':>7}{'precision':>15}{'recall':>14}")
    missed = False
    for reason in ("breaking", "security"):
        for sample in ("tuning", "held-out", "flagged"):
            labelled = [row for row in rows if row["sample"] == sample and row[reason]]
            true = {row["commit"] for row in labelled if row[reason] == "1"}
            flagged = {row["commit"] for row in labelled if (reason, row["commit"]) in flags}
            right = len(true & flagged)
            recall = "" if sample == "flagged" else share(right, len(true))
            precision = share(right, len(flagged))
            print(f"{reason:<10}{sample:<10}{len(labelled):>7}{precision:>15}{recall:>14}")
            if sample == "flagged":
                missed |= not flagged or right / len(flagged) < PRECISION_TARGET
    print(f"Target: a precision of {PRECISION_TARGET} on the flagged samples. All model-labelled.")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
