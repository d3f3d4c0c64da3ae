import pytest

from mirrorbot.errors import UsageError
from tests.support.changelogs import change, changelog_of, series


def reasons(*changes, **options):
    return [highlight.reason for highlight in changelog_of(*changes, **options).highlights]


@pytest.mark.parametrize(
    ("title", "fields", "expected"),
    [
        ("Take a list", {"marked_breaking": True}, "breaking"),
        ("Breaking change: take a list", {}, "breaking"),
        (
            "Take a list",
            {"body": "Note that this is a\tbug.\nThis is a breaking change."},
            "breaking",
        ),
        ("Take a list", {"body": "If this breaks you, wrap the value."}, "breaking"),
        ("Remove the long-deprecated `run` function", {}, "breaking"),
        ("Remove the gauges that were deprecated in 0.8", {}, "breaking"),
        ("Remove the fallback of `run`", {"tags": ["Deprecation"]}, "breaking"),
        ("Finalize deprecation of `run`", {}, "breaking"),
        ("Drop support for Python 3.8", {}, "breaking"),
        ("Raise the minimum NumPy version to 2.0", {}, "breaking"),
        ("Remove `run` from the public API", {}, "breaking"),
        ("Delete engine.tools.run.", {"paths": ["engine/tools.py"]}, "breaking"),
        ("Require a list", {"paths": ["CHANGELOG.md", "core.py"]}, "breaking"),
        ("`run` no longer accepts strings", {}, "breaking"),
        ("Fix CVE-2024-12345 in the parser", {}, "security"),
        ("Fix a use-after-free in the latest message queue", {}, "security"),
        ("Prevent path traversal in uploads", {}, "security"),
        ("prototype pollution in merge", {"kind": "fix"}, "security"),
        ("Check lengths", {"tags": ["Security"]}, "security"),
        ("Check lengths", {"body": "This fixes a serious vulnerability."}, "security"),
        ("Check lengths", {"body": "Changelog: security"}, "security"),
        ("Deprecate `run`", {}, "deprecation"),
        ("Add `start` and deprecate `run`", {}, "deprecation"),
        ("Mark `run` as deprecated", {}, "deprecation"),
        ("Tune", {"release_note": "Faster"}, "release-note"),
        ("Tune", {"paths": [".github/workflows/ci.yml"]}, "workflow"),
        ("Refresh", {"paths": ["web/yarn.lock", "requirements-dev.txt"]}, "dependency"),
        ("Upgrade zlib", {"paths": ["MODULE.bazel", "zip.cc"]}, "dependency"),
        ("Tune", {"fork_paths": ["a.py"]}, "touches-fork"),
        ("Tune", {"status": "rollback", "undoes_fork_content": True}, "rollback"),
        ("Tune", {"status": "rolled-back", "undoes_fork_content": True}, "rollback"),
    ],
)
def test_each_reason(title, fields, expected):
    assert reasons(change(title, **fields)) == [expected]


@pytest.mark.parametrize(
    ("title", "fields"),
    [
        ("Fix tie breaking in sort", {}),
        ("Take a list", {"body": "This is not a breaking change."}),
        ("Take a list", {"body": "This is a non-breaking change."}),
        ("Take a list", {"body": "BREAKING CHANGE: none"}),
        ("Don't rename it, since it is a breaking change", {}),
        ("Remove uses of the deprecated `run`", {}),
        ("Remove deprecated call to `run`", {}),
        ("Remove deprecated flags", {"paths": ["tests/flags.py", "docs/flags.md"]}),
        ("Remove unused imports", {"paths": ["CHANGELOG.md", "core.py"]}),
        ("Remove engine.py", {"paths": ["engine/engine.py"]}),
        ("Remove numpy.prod", {"paths": ["engine/tools.py"]}),
        ("Remove a blank line from api.py", {}),
        ("Require a list", {}),
        ("Remove unused methods", {"tags": ["Deprecation"]}),
        ("Fix deprecation warnings", {}),
        ("Add a security policy", {}),
        ("Use dependency injection", {}),
        ("Fix a use-after-free in queue_test", {}),
        ("Fix the security issue template", {"paths": ["SECURITY.md"]}),
        ("Update version string to 1.8.0", {"paths": ["setup.py"]}),
        ("Add a script", {"paths": ["package.json"]}),
        ("Drop support for Python 3.8", {"status": "rollback"}),
        ('Revert "Fix CVE-2024-12345"', {"kind": "revert"}),
        ('Partially revert "Add `start` and deprecate `run`"', {"kind": "revert"}),
        ("Fix CVE-2024-12345", {"status": "rolled-back", "fork_paths": ["a.py"]}),
    ],
)
def test_a_mention_is_no_alarm(title, fields):
    assert reasons(change(title, **fields)) == []


def test_evidence_from_the_body_is_quoted():
    body = "Lists are clearer. This is a breaking change for callers of `run`. Sorry."
    (highlight,) = changelog_of(change("Take a list", body=body)).highlights

    assert highlight.detail == "“This is a breaking change for callers of `run`”"


def test_the_forks_files_lead_and_a_rollback_there_says_what_it_is():
    changelog = changelog_of(
        change("Drop support for Python 3.8"),
        change("Fix a typo", kind="docs", fork_paths=["a.py", "b.py", "c.py"]),
        change("Pool threads", status="rollback", fork_paths=["a.py"]),
    )

    assert [(item.reason, item.title, item.detail) for item in changelog.highlights] == [
        ("touches-fork", "Rollback of: Pool threads", "`a.py`"),
        ("touches-fork", "Fix a typo", "`a.py`, `b.py` and 1 more"),
        ("breaking", "Drop support for Python 3.8", ""),
    ]
    assert changelog.changes[-1].title == "Drop support for Python 3.8"


@pytest.mark.parametrize(
    ("fields", "watched"),
    [
        ({"paths": ["gpu/rocm/blas.cc"]}, True),
        ({"paths": ["deep/api.proto"]}, True),
        ({"body": "Faster on ROCm."}, True),
        ({"body": "Sets use_rocm."}, True),
        ({"body": "Needs C++\n20."}, True),
        ({"tags": ["ROCm"]}, True),
        ({"body": "Runs procmail.", "paths": ["gpu/cuda/blas.cc"]}, False),
    ],
)
def test_watched_paths_and_words(fields, watched):
    options = {"watch_paths": ("gpu/rocm/**", "*.proto"), "watch_words": ("rocm", "c++ 20", " ")}

    assert reasons(change("Tune", **fields), **options) == ["watched"] * watched


def test_a_muted_area_speaks_only_for_what_was_asked_for():
    loud = change("Drop support for Python 3.8", "Site", fork_paths=["a.py"])

    assert reasons(loud, muted=["Site"], watch_words=("python",)) == ["touches-fork", "watched"]


def test_folded_work_is_highlighted_unless_the_fork_has_it():
    touching = {"paths": ["a.py"], "fork_paths": ["a.py"]}
    folded = [
        series("Bump zlib", 10, "dependencies"),
        series("Regenerate", 10, **touching),
        series("Copies", 2, "duplicate", **touching),
    ]

    assert reasons(folded=folded) == ["touches-fork", "dependency"]


@pytest.mark.parametrize("unit", ["fix ", "remove a.", "this is ", "drop 1", "cve-", " ", "a"])
def test_a_huge_message_is_read_to_the_end_of_its_limit_only(unit):
    body = "security breaking " + unit * 200_000 + "\nThis is a breaking change."

    assert reasons(change((unit * 100)[:300], body=body)) == []


def test_a_breaking_change_footer_says_what_breaks():
    body = "Tidier.\n\nBREAKING CHANGE: `--all` is\ngone\nRefs: 12"
    (highlight,) = changelog_of(change("Take a list", body=body, marked_breaking=True)).highlights

    assert highlight.detail == "“`--all` is gone”"


def test_a_bad_watched_pattern_is_refused_by_name():
    with pytest.raises(UsageError, match="watch_paths has a bad path pattern"):
        reasons(change("Tune"), watch_paths=("!",))


@pytest.mark.parametrize(
    ("title", "tags"), [("Cover the whole parser", ["typing"]), ("Add more mypy suppressions", [])]
)
def test_upkeep_of_types_ranks_below_other_work_however_many_files_it_touches(title, tags):
    upkeep = change(title, tags=tags, paths=[f"{name}.py" for name in "abcdefgh"])
    changelog = changelog_of(upkeep, change("Read pages in order", paths=["a.py"]))

    assert changelog.changes[-1] is upkeep


def test_a_fix_made_in_private_is_told_by_its_body():
    fix = change("Merge commit from fork", body="* Check the scheme of links\n\n* Add a test")
    assert [item.detail for item in changelog_of(fix).highlights] == ["“Check the scheme of links”"]
