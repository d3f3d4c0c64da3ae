"""pull[bot]'s format."""

import pytest

from mirrorbot.settings.model import Method, Mirror
from mirrorbot.settings.problems import ConfigError
from tests.settings.forks_file import PULL, RESET, problems, read, rule


def test_every_pull_key():
    first, second = read(
        "\ufeffversion: 1\r\n"
        "rules:\r\n"
        "  - &first\r\n"
        "    base: 2.10\r\n"
        "    upstream: Up:20240101\r\n"
        "    mergeMethod: Squash\r\n"
        "    mergeUnstable: yes\r\n"
        "    assignees: [ada]\r\n"
        "    reviewers:\r\n"
        "    conflictReviewers: acme/team\r\n"
        "  - {<<: *first, base: dev, upstream: 2.10}\r\n"
        "label: sync\r\n"
        "conflictLabel: stuck\r\n",
        ".github/pull.yaml",
    )
    assert first == Mirror(
        name="acme/x:2.10",
        fork="acme/x",
        upstream="up/project",
        branch="2.10",
        upstream_branch="20240101",
        method="squash",
        merge_unstable=True,
        assignees=["ada"],
        conflict_reviewers=["acme/team"],
        labels=["sync"],
        conflict_label="stuck",
        origin="pull.yml",
    )
    assert (second.upstream, second.upstream_branch, second.branch) == ("acme/x", "2.10", "dev")


def test_pull_defaults_outrank_the_operators_method():
    found = rule(defaults=Mirror(method="hardreset", branches="v*", keep="ci/**"))
    assert (found.method, found.branches, found.keep) == (Method.NONE, (), ("ci/**",))
    assert (found.labels, found.conflict_label) == (
        (":arrow_heading_down: pull",),
        "merge-conflict",
    )


@pytest.mark.parametrize(
    ("lines", "method"),
    [
        (["autoMerge: true"], Method.MERGE),
        (["autoMerge: true", "autoMergeHardReset: true"], Method.HARDRESET),
        (["autoMerge: false", "autoMergeHardReset: true"], Method.NONE),
        (["autoMerge: true", "mergeMethod: rebase"], Method.REBASE),
    ],
)
def test_the_old_auto_merge(lines, method):
    assert rule(*lines).method is method


@pytest.mark.parametrize(
    ("written", "name", "parent", "expected"),
    [
        ("other:main", "acme/x", "up/project", "other/project"),
        ("other:main", "acme/x", None, "other/x"),
        ("other:y:main", "acme/x", "up/project", "other/y"),
        ("up/y:main", "acme/x", "up/project", "up/y"),
        ("acme/y:main", "acme/x", "up/project", "acme/y"),
        ("ACME:dev", "acme/x", "up/project", "acme/x"),
        ("up:main", "https://u:pw@example.com/acme/x.git", None, "https://example.com/up/x.git"),
        ("up:main", "git@example.com:acme/x.git", None, "git@example.com:up/x.git"),
        ("up:main", "/srv/acme/x.git", "/srv/source.git", "/srv/source.git"),
        ("up:main", "/srv/acme/x.git", None, None),
    ],
)
def test_the_repository_that_an_owner_stands_for(written, name, parent, expected):
    assert rule(upstream=written, name=name, parent=parent).upstream == expected


@pytest.mark.parametrize("upstream", ["main", "Acme:main"])
def test_a_rule_from_its_own_branch_does_nothing(upstream):
    assert read(f"rules: [{{base: main, upstream: '{upstream}', mergeMethod: hardreset}}]") == ()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("rules:", "version: \u201c1\u201d\nrules:", ["1: replace the curly quotes"]),
        ("rules:", "version: 2\nrules:", ['1: `version` must be "1"']),
        (
            "rules:",
            "rule:",
            ["1: missing key `rules`", "1: unknown key `rule`; did you mean `rules`"],
        ),
        (
            "base:",
            "target:",
            ["2: missing key `base`", "2: unknown key `target`; did you mean `base`"],
        ),
        ("- base", "-base", ["2: add a space after the dash"]),
        ("base: ", "base:", ["2: add a space after the colon"]),
        ("upstream: ", "upstream:", ["3: add a space after the colon"]),
        ("upstream: ", "upstream\uff1a", ["3: replace the full-width colon"]),
        ("up:main", "up\uff1amain", ["3: `upstream` holds a full-width colon"]),
        ("up:main", "https://example.com/a/b", ["3: `upstream` must be owner:branch"]),
        ("up:main", "../../etc:main", ["3: `upstream` must be owner:branch"]),
        ("up:main", "up:--force", ["3: `upstream` is not a valid branch"]),
        (
            "mergeMethod",
            "mergemethod",
            ["4: unknown key `mergemethod`; did you mean `mergeMethod`"],
        ),
        ("hardreset", "replay", ["4: `mergeMethod` must be one of none, merge"]),
        ("hardreset", "none\n    base: b", ["5: duplicate key"]),
        ("hardreset", "none\n  - {base: main, upstream: b}", ["5: the rule on line 2 syncs"]),
    ],
)
def test_a_broken_pull_file(old, new, expected):
    found = problems(RESET.replace(old, new))
    assert len(found) == len(expected), found
    for problem, start in zip(found, expected, strict=True):
        assert problem.startswith(f"{PULL}:{start}")


def test_extends_merges_top_level_keys_along_the_chain():
    files = {
        "acme/shared/.github/pull.yml": "_extends: org/base:rules/sync.yaml\nconflictLabel: stuck",
        "org/base/rules/sync.yaml": RESET + "label: far\nconflictLabel: far",
    }
    (found,) = read("_extends: shared\nlabel: near", files=files)
    assert (found.branch, found.labels, found.conflict_label) == ("main", ("near",), "stuck")
    (own,) = read("_extends: shared\nrules: [{base: dev, upstream: main}]", files=files)
    assert (own.branch, own.labels) == ("dev", ("far",))


@pytest.mark.parametrize(
    ("target", "theirs", "expected"),
    [
        ("gone", "", f"{PULL}:1: `_extends` names .github/pull.yml in acme/gone"),
        ("shared", "_extends: shared", "circle"),
        ("shared", "rules:\n  - base: a", f"acme/shared/{PULL}:2: missing key `upstream`"),
        ("shared", "label: a", "missing key `rules`"),
        ("..", "", "must be repository"),
        ("shared:../../x.yml", "", "must be repository"),
        ("https://example.com/a.yml", "", "must be repository"),
    ],
)
def test_a_broken_extends(target, theirs, expected):
    (found,) = problems(f"_extends: {target}", files={f"acme/shared/{PULL}": theirs})
    assert expected in found


@pytest.mark.parametrize(
    ("more", "slip"),
    [
        ("    autoApprove: ${yes}", "5: unknown key `autoApprove`"),
        ("    inherited: no", "5: unknown key `inherited`"),
        ("lable: sync", "5: unknown key `lable`; did you mean `label`"),
        ("  - {base: main, upstream: 'up:main'}", "5: the rule on line 2 syncs the same branch"),
        ("_extends: gone", "5: `_extends` names"),
    ],
)
def test_what_pull_bot_passes_over_stops_no_sync_but_fails_a_check(more, slip):
    (found,) = read(RESET + more)
    assert found.model_copy(update={"warnings": ()}).model_dump() == read(RESET)[0].model_dump()
    assert list(found.warnings) == problems(RESET + more)
    assert found.warnings[0].startswith(f"{PULL}:{slip}")


@pytest.mark.parametrize(("method", "first_is_held"), [("merge", False), ("hardreset", True)])
def test_a_second_source_for_a_branch_is_held(method, first_is_held):
    first, second = read(RESET.replace("hardreset", method) + "  - {base: main, upstream: patches}")
    assert (first.name, bool(first.obstacle)) == ("acme/x", first_is_held)
    assert second.name == "acme/x:main from acme/x:patches"
    assert second.obstacle.startswith(f"{PULL}:5: the rule on line 2")


def test_an_extends_that_leads_nowhere_stops_a_file_with_no_rules_of_its_own():
    with pytest.raises(ConfigError, match="missing or private"):
        read("_extends: gone")


@pytest.mark.parametrize(
    "values", ["base: 'v*', upstream: main", "base: a, upstream: 'https://x/y'"]
)
def test_a_rule_whose_branches_cannot_exist_is_held_while_the_others_run(values):
    good, bad = read(f"{RESET}  - {{{values}}}")
    assert (good.name, good.obstacle, bad.name) == ("acme/x", None, "acme/x:rule 2")
    assert bad.obstacle == f"{problems(f'{RESET}  - {{{values}}}')[0]}."
    for broken in (f"rules: [{{{values}}}]", f"{RESET}  - {{{values}, mergeMethod: x}}"):
        with pytest.raises(ConfigError):
            read(broken)
