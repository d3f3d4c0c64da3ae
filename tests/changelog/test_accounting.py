"""Whatever the history, every commit is reported and no id is lost."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.histories import accounted, titled, with_id
from tests.support.repos import Repo

MESSAGES = st.sampled_from(
    [
        "Add paging",
        "",
        "Add paging (#{n})",
        with_id("Add paging", "10000{n}"),
        with_id("Other work", "10000{n}"),
        with_id("Internal change", "10000{n}"),
        with_id("Update generated Op docs.", "10000{n}"),
        with_id("Merge changes from github.", "10000{n}"),
        with_id("Automated rollback of change 10000{m}", "10000{n}"),
        with_id("Merge pull request #{n} from a:b", "10000{m}"),
        'Merge pull request #{n} from a/revert-{m}-b\n\nRevert "Add paging"',
        "Merge pull request #{n} from a/b\n\nAdd paging",
        "Merge branch 'b'",
        "Reverts {sha}",
        "Reverts {sha}\nReverts changelist 10000{m}",
        'Revert "Add paging"',
        'Reland "Add paging"',
        with_id("Branch 100009\n\n* Add paging", "10000{n}")
        + with_id("* Reverts {sha}", "10000{m}"),
    ]
)
SMALL = st.integers(1, 4)
EARLIER = st.integers(0, 12)
STEPS = st.tuples(MESSAGES, SMALL, SMALL, EARLIER, st.lists(EARLIER, min_size=1, max_size=3))


@settings(max_examples=40)
@given(st.lists(STEPS, min_size=3, max_size=12), EARLIER, EARLIER)
def test_any_history_is_accounted_for(steps, base, fork):
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo.create(Path(folder, "repo.git"))
        made = [repo.commit("Start", {"README": "1"})]

        def back(distance):
            return made[-1 - distance % len(made)]

        for message, n, m, target, parents in steps:
            text, files = message.format(n=n, m=m, sha=back(target)), {f"f{n}": str(len(made))}
            made.append(repo.commit(text, files, parents=list(dict.fromkeys(map(back, parents)))))
        revisions = [*made, f"^{back(base)}"]
        changelog = accounted(repo, revisions, fork=back(fork) if fork % 2 else None)

        lines = repo.git("log", "--format=%B", *revisions).splitlines()
        ids = {line.split()[-1] for line in lines if line.startswith("PiperOrigin-RevId")}
        items = changelog.changes + changelog.folded
        assert {origin_id for item in items for origin_id in item.origin_ids} == ids
        assert all(item.title and len(set(item.commits)) == len(item.commits) for item in items)


# Each would take hours under a regular expression that is slower than linear.
@pytest.mark.parametrize(
    "unit",
    ["a", " ", "\n", "[a]", "1.", "* ", "fix #1 ", 'Revert "', "\n\t", "a: ", " (#1)", " by "],
)
def test_a_message_of_a_megabyte(repo, unit):
    repo.commit(with_id(f"{unit * (2**20 // len(unit))}x everts RELNOTES", 7), {"a": "1"})
    (change,) = accounted(repo, "start..main").changes
    assert len(change.title) <= 300
    assert change.origin_ids == ["7"]


def test_fifty_thousand_files(repo):
    blob = repo.git("rev-parse", "main:README")
    tree = repo.git(
        "mktree", stdin="".join(f"100644 blob {blob}\tf{n}\n" for n in range(500)).encode()
    )
    top = repo.git(
        "mktree", stdin="".join(f"040000 tree {tree}\td{n}\n" for n in range(100)).encode()
    )
    commit = repo.git("commit-tree", "-m", "Vendor it", "-p", "main", top)
    assert titled(accounted(repo, f"main..{commit}"), "Vendor it").files_added == 50_000


def test_odd_bytes_in_messages_and_file_names(repo):
    names = ["new\nline", "\nfirst", 'quo"te', "é", "-rf", "M", b"bad\xfe", b"bad\xff"]
    repo.commit(b"Caf\xe9 \x01\x1e menu", dict.fromkeys(names, "1"))
    (change,) = accounted(repo, "start..main").changes
    assert change.title == "Caf\\xe9 menu"
    assert set(change.paths) == {*names[:-2], "bad\\xfe", "bad\\xff"}
