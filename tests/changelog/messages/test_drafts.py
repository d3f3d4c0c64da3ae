"""One commit message at a time, without git."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirrorbot.changelog.messages.closing import closing_references
from mirrorbot.changelog.messages.drafts import DraftReader
from mirrorbot.changelog.messages.identity import Identity, identify
from mirrorbot.git.history import LoggedCommit

A, B, C = "a" * 40, "b" * 40, "c" * 40
IMPORTED = f"""PR #77: [gpu] Cache kernels

Imported from GitHub PR https://github.com/acme/widget/pull/77

Saves a second.
Copybara import of the project:

--
{A} by Test Writer <writer@example.invalid>:

First try

--
{B} by Test Writer <writer@example.invalid>:

Review fixes

COPYBARA_INTEGRATE_REVIEW=https://github.com/acme/widget/pull/77 from writer:cache {B}
PiperOrigin-RevId: 500
"""


def read(message, *, author="Test Author", labels=None, files=()):
    commit = LoggedCommit(C, [], author, message, dict.fromkeys(files, "M"))
    return [draft.change for draft in DraftReader(labels).read(commit)]


def one(message, **options):
    (change,) = read(message, **options)
    return change


@pytest.mark.parametrize(
    ("trailers", "ids"),
    [
        ("\n\nPiperOrigin-RevId: 12\n", ["12"]),
        ("\nPiperOrigin-RevId: 12", ["12"]),
        ("\r\nChange: 12\r\n", ["12"]),
        ("\n\nPiperOrigin-RevId: 12\nChange-Id: Iabc\n", ["12"]),
        ("\nPiperOrigin-RevId: 12\nChange-Id: Iabc\n", ["12"]),
        ("\n\nA body.\n\nPiperOrigin-RevId: 12\nChange-Id: Iabc\n", ["12"]),
        ("\n\nChange: 11\nPiperOrigin-RevId: 12\n", ["11", "12"]),
        ("\nMOE_MIGRATED_REVID=12", ["12"]),
        (f"\nGitOrigin-RevId: {A}\nChange-Id: Iabc", [A]),
        ("\nChange-Id: Iabc", ["Iabc"]),
        ("\nBase CL: 12", []),
        ("\n\nChange: 12 was too slow\nChange: everything", []),
        ("\nEND_PUBLIC\n\nBEGIN_PUBLIC\nSigned-off-by: Test <t@example.invalid>", []),
        ("\nFUTURE_COPYBARA_INTEGRATE_REVIEW=https://h.invalid/a/b/pull/3 from a:b c", []),
    ],
)
def test_origin_ids_are_found_and_never_reach_the_title(trailers, ids):
    change = one(f"Speed up reading{trailers}")
    assert (change.title, change.origin_ids, change.pull_request) == ("Speed up reading", ids, None)


def test_configured_labels_replace_the_built_in_ones():
    change = one("Tidy\nSource.Rev: r9\nPiperOrigin-RevId: 12", labels=["Source.Rev"])
    assert (change.title, change.origin_ids) == ("Tidy", ["r9"])


@pytest.mark.parametrize(
    ("message", "title", "tags", "kind"),
    [
        ("[XLA:GPU][NFC] Share a helper", "Share a helper", ["XLA:GPU", "NFC"], "refactor"),
        ("[tf.data]: Fix a leak", "Fix a leak", ["tf.data"], "fix"),
        ("net/http: add retries", "add retries", ["net/http"], "feature"),
        ("Mosaic GPU: wider loads", "wider loads", ["Mosaic GPU"], "change"),
        ("#mesh keep the order", "keep the order", ["mesh"], "change"),
        ("#include what is used", "#include what is used", [], "change"),
        ("feat(api, cli): page results", "page results", ["api", "cli"], "feature"),
        ("docs: [guide] explain it", "explain it", ["guide"], "docs"),
        ("Fix bug: crash on exit", "Fix bug: crash on exit", [], "fix"),
        ("Revert: Use bytecode", "Revert: Use bytecode", [], "change"),
        ("[Rollback] Use bytecode", "[Rollback] Use bytecode", [], "change"),
        ("Reverted: Use bytecode", "Reverted: Use bytecode", [], "change"),
        ("[Partial revert] Use bytecode", "[Partial revert] Use bytecode", [], "change"),
        ("Disable: bytecode", "Disable: bytecode", [], "change"),
        ("remove(api): bytecode", "remove(api): bytecode", [], "change"),
        ("Group-by: keep nulls", "keep nulls", ["Group-by"], "change"),
        ("Keep the order of the k… (#8)\n\n…eys", "Keep the order of the keys", [], "change"),
        (
            "[io] Keep the order of the k… (#8)\n\n* [io] Keep the order of the keys\n\n* Lint",
            "Keep the order of the keys",
            ["io"],
            "change",
        ),
        (f"{'Long ' * 13}title\nAlso a second thought", f"{'Long ' * 13}title", [], "change"),
        ("std::sort is slow here", "std::sort is slow here", [], "change"),
        ("Quote names (#8)\r\n\r\nBUG\r\nThey clash.", "Quote names", [], "fix"),
        (
            "Split large filters by\ndimension.\nMore.",
            "Split large filters by dimension.",
            [],
            "change",
        ),
        ("Short title\nSecond thought", "Short title", [], "change"),
        ("[XLA]\n\n* Fold constants\n* More", "Fold constants", ["XLA"], "change"),
        ("Hide \u202ethis\x1b[31m\x07 \u200btext\u2028now", "Hide this text now", [], "change"),
    ],
)
def test_titles_tags_and_kinds(message, title, tags, kind):
    change = one(message)
    assert (change.title, change.tags, change.kind) == (title, tags, kind)


@pytest.mark.parametrize(
    ("message", "breaking"),
    [
        ("feat!: drop the flag", True),
        ("revert!: drop the flag", True),
        ("refactor(io)!: drop the flag", True),
        ("Drop the flag\n\nBREAKING CHANGE: it is gone", True),
        ("Drop the flag (#3)\n\nBREAKING", True),
        ("** BREAKING CHANGE **\n\nDrop the flag", True),
        ("Drop the flag\n\nBREAKING CHANGE: none", False),
        ("Drop the flag without breaking anyone", False),
    ],
)
def test_breaking_marks(message, breaking):
    change = one(message)
    assert change.marked_breaking is breaking
    assert "the flag" in change.title


@pytest.mark.parametrize(
    ("message", "title", "note"),
    [
        ("Tune\n\nRELNOTES: Twice as\nfast.\nPiperOrigin-RevId: 1", "Tune", "Twice as fast."),
        ("RELNOTES: Dots work.\n\nNOTE: rarely", "Dots work.", "Dots work."),
        ("Tune\nRELNOTES: n/a\nPiperOrigin-RevId: 1", "Tune", None),
        ("Tune\n\nRELNOTES=None.", "Tune", None),
    ],
)
def test_release_notes(message, title, note):
    change = one(message)
    assert (change.title, change.release_note) == (title, note)


@pytest.mark.parametrize(
    ("author", "credit"),
    [
        ("Test Author", "Test Author"),
        ("someone@example.invalid", "someone@example.invalid"),
        ("A. Unique Widgeter", None),
        ("widget authors", None),
        ("Widget Team", None),
        ("Widget Team Bot", None),
        ("Copybara-Service", None),
    ],
)
def test_shared_identities_get_no_credit(author, credit):
    assert one("Tune", author=author).author == credit


def test_original_author_is_credited():
    assert one("Tune\n\nORIGINAL_AUTHOR=Test Writer <w@example.invalid>").author == "Test Writer"


@pytest.mark.parametrize(
    ("message", "entries"),
    [
        (
            "Branch 100002 (#5)\r\n\r\n* One\r\n\r\n* a detail\r\nPiperOrigin-RevId: 1\r\n\r\n"
            "* PiperOrigin-RevId: 2\r\n\r\n* Three\r\nChange: 3\r\n\r\n* Mend the merge",
            [("One", ["1"]), ("", ["2"]), ("Three", ["3"]), ("Mend the merge", [])],
        ),
        (
            f"Export of internal changes\n\n--\n{A} by Test Writer <w@example.invalid>:\n\nOne\n\n"
            f"PiperOrigin-RevId: 1\nChange-Id: I1\n\n--\n{B} by Test Team <t@example.invalid>:\n\n"
            f"Two\nGitOrigin-RevId: {A}\nChange-Id: I2",
            [("One", ["1"]), ("Two", [B])],
        ),
        (
            f"  - {A} One by one... by Test Writer <w@example.invalid>\n"
            f"  - {B} Two by Test Writer <w@example.invalid>\n  (And 4 more changes)\n\n"
            f"GitOrigin-RevId: {A}",
            [
                ("One by one...", [A]),
                ("Two", [B]),
                ("4 more changes that the export does not list", []),
            ],
        ),
        (
            "Merged commit includes the following changes:\n100002  by writer:\n\n    Two\n\n--\n"
            "100001  by writer:\n\n    One\n\n--\n\nPiperOrigin-RevId: 100002",
            [("Two", ["100002"]), ("One", ["100001"])],
        ),
        (
            "Sync\n\nChange 100002\n\tTwo\n\n\tMore.\nChange 100001\n\tOne\n\nBase CL: 100003",
            [("Two", ["100002"]), ("One", ["100001"])],
        ),
        ("Sync\n\nChange:\n\tTwo\nChange:\n\tOne", [("Two", []), ("One", [])]),
        ("Add paging (#5)\n\n* start\n\n* finish", [("Add paging", [])]),
        (
            f"Import of Zones from GitHub.\n\n  - {A} One by Test Writer <w@example.invalid>\n\n"
            "PiperOrigin-RevId: 1",
            [("Import of Zones from GitHub.", ["1"])],
        ),
        (
            "Merge changes from github.\n\n---\nCommit abcdef123 authored by T<t@example.invalid>"
            "\nOne\n\nPiperOrigin-RevId: 1\n\nPiperOrigin-RevId: 2",
            [("Merge changes from github.", ["2"])],
        ),
    ],
)
def test_batches_are_split_and_lookalikes_are_not(message, entries):
    assert [(change.title, change.origin_ids) for change in read(message)] == entries


def test_an_imported_pull_request_is_one_change_by_its_own_author():
    change = one(IMPORTED, author="Test Importer")
    assert (change.title, change.tags, change.body) == ("Cache kernels", ["gpu"], "Saves a second.")
    assert (change.author, change.pull_request, change.origin_ids) == ("Test Writer", 77, ["500"])


def test_an_import_with_no_title_takes_its_first_commits():
    assert one(IMPORTED[IMPORTED.index("Copybara import") :]).title == "First try"


def test_another_projects_pull_request_keeps_its_address_but_not_its_number():
    message = "PR #9: Tune\n\nImported from GitHub PR https://github.com/acme/engine/pull/9"
    foreign = one(message, files=["widget/a.py"])
    assert foreign.pull_request is None
    assert foreign.pull_request_url == "https://github.com/acme/engine/pull/9"
    assert one(message, files=["engine/a.py"]).pull_request == 9


@pytest.mark.parametrize(
    ("message", "identity"),
    [
        (IMPORTED, Identity("Cache kernels", ("500",), 77, (A, B))),
        ("[io] Add paging (#5)", Identity("Add paging", (), 5, ())),
        ("Merge pull request #6 from a:b\n\nPiperOrigin-RevId: 2", Identity("", ("2",), 6, ())),
        ("Internal change\nChange: 3", Identity("", ("3",), None, ())),
        ("Sync\n* One\nChange: 1\n* Two\nChange: 2", Identity("", ("1", "2"), None, ())),
    ],
)
def test_identify(message, identity):
    assert identify(message) == identity


def test_closing_references():
    message = "Fixes #1, closes: a/b#2. See #3; prefix #4. RESOLVED https://github.com/c/d/issues/5"
    assert closing_references(message) == ["#1", "a/b#2", "c/d#5"]


FRAGMENTS = st.sampled_from(
    [
        *(
            "\n",
            "\n\n",
            "\r\n",
            "\t",
            " ",
            "* ",
            "--",
            "[",
            "]",
            ":",
            '"',
            "(#4)",
            "\u202e",
            "word",
        ),
        *("PiperOrigin-RevId: 7", "Change: 8", "Change 100001\n\t", "RELNOTES:", "Revert ", "fix"),
        *(f"{A} by Test <t@example.invalid>:", f"- {A} x by T <t>", "Branch 100001", "BREAKING"),
        *("Merge pull request #1 from a/b", "Copybara import of the project:", f"Reverts {A}"),
    ]
)


@given(st.lists(FRAGMENTS | st.text(max_size=3), max_size=14).map("".join))
def test_any_message_gives_a_change_with_a_short_one_line_title(message):
    changes = read(message)
    assert changes
    for change in changes:
        assert change.commits == [C]
        assert len(change.title) <= 300
        assert not {"\n", "\r", "\u202e"} & set(change.title)


@pytest.mark.parametrize("emoji", ["✨ ", "♻️", ":sparkles: "])
def test_an_emoji_does_not_hide_a_conventional_label(emoji):
    change = one(f"{emoji}feat(io)!: page lazily")
    assert (change.title, change.tags, change.marked_breaking) == ("page lazily", ["io"], True)


@pytest.mark.parametrize("word", ["using", "into", "when", "without"])
def test_a_short_first_line_that_ends_in_mid_sentence_is_joined(word):
    assert one(f"Resize strings {word}\nOverwrite()").title == f"Resize strings {word} Overwrite()"
