from dataclasses import replace

from mirrorbot.cli.reports import print_results
from mirrorbot.render.proposals import render_proposal
from mirrorbot.results import Conflict, NameAtRisk, Outcome, SyncResult
from tests.support.changelogs import commit_id, conflicted_proposal

AT_RISK = (
    NameAtRisk("bit_width", "vendor/x.py", 12, commit_id(1), "itemsize_bits", "dtypes.py"),
    NameAtRisk("bit_width", "vendor/y.py", 3, commit_id(1), "itemsize_bits", "dtypes.py"),
    NameAtRisk("icons/lid.svg", "vendor/x.js", 1, commit_id(2)),
    NameAtRisk("os", "heat.py", 7, commit_id(2), removed_from="heat.py"),
    NameAtRisk("pour", "vendor/x.py", 2, commit_id(3), removed_from="a.py", moved_to="b.py"),
)


def test_the_pull_request_lists_them_right_after_the_conflicts():
    _, text = render_proposal(replace(conflicted_proposal(), at_risk=AT_RISK), room=65_000)

    headings = [line for line in text.splitlines() if line.startswith("## ")]
    assert headings[:2] == ["## Conflicts", "## Names at risk"]
    assert "use 4 names that" in text
    assert "- `bit_width` is renamed to `itemsize_bits` by [`" in text
    assert "Used in `vendor/x.py:12`, `vendor/y.py:3`.\n- `icons/lid.svg` is removed by" in text
    assert "- `os` is removed from `heat.py` by" in text
    assert "- `pour` is moved to `b.py` by" in text


def test_those_that_do_not_fit_are_counted():
    many = tuple(NameAtRisk(f"name_{n}", "x.py", n, commit_id(1)) for n in range(2000))

    _, text = render_proposal(replace(conflicted_proposal(), at_risk=many), room=20_000)

    assert len(text.encode()) <= 20_000
    assert f"- {2000 - text.count('`name_'):,} names left out" in text


def test_the_terminal_lists_them_after_the_conflicts(capsys):
    conflicts = (Conflict("lid.py", "content"),)
    print_results(
        [SyncResult("m", "f", Outcome.CONFLICT, "", conflicts=conflicts, at_risk=AT_RISK)]
    )

    _, conflict, heading, first, *_ = capsys.readouterr().out.splitlines()
    assert (conflict, heading[:13]) == ("  lid.py (content)", "Names at risk")
    assert (
        first == f"  vendor/x.py:12: bit_width is renamed to itemsize_bits by {commit_id(1)[:10]}"
    )
