import pytest

from tests.support.changelogs import change, changelog_of, sample_changelog, series


def test_the_summary_adds_up_and_says_what_to_check():
    assert sample_changelog().summary == (
        "Of 26 commits, 11 bring 11 changes in 5 areas and 15 are routine. "
        "1 change was rolled back, which leaves 10. "
        "1 change touches 1 file that the fork has modified. "
        "Check 1 breaking change, 1 security fix, 1 rollback of earlier work, "
        "1 match for what you watch and 1 deprecation. "
        "The busiest areas are Compiler (3), Runtime (3) and Images (2)."
    )


def test_short_ranges_get_short_summaries():
    assert changelog_of(change("Tune")).summary == "1 commit brings 1 change in 1 area."
    assert changelog_of(folded=[series("Regenerate", 12)]).summary == (
        "12 commits, with nothing but routine work."
    )


@pytest.mark.parametrize(
    ("changes", "folded", "sentence"),
    [
        (
            [change("Tune", status="rolled-back", fork_paths=["a.py"])],
            [],
            "No change touches a file that the fork has modified.",
        ),
        (
            [change(f"Tune {n}", fork_paths=["a.py"]) for n in range(2)],
            [series("Regenerate", 10, fork_paths=["b.py", "a.py"])],
            "2 changes and 1 routine group touch 2 files that the fork has modified, "
            "most often `a.py` (3).",
        ),
    ],
)
def test_it_says_what_the_range_means_for_the_fork(changes, folded, sentence):
    assert changelog_of(*changes, folded=folded, against_fork=True).summary.endswith(sentence)


def test_each_area_lists_its_most_notable_changes_first():
    ranked = [
        change("Deprecate the old reader"),
        change("Add support for sparse input", kind="feature"),
        change("Fix rounding of halves", kind="fix"),
        change("Tidy the reader loop"),
        change("Add missing tests for the reader", kind="feature"),
        change("Add support for dense input", kind="feature", status="rolled-back"),
    ]

    assert changelog_of(*reversed(ranked)).changes == ranked
