"""One setting at a time: its spellings and its mistakes."""

from datetime import timedelta

import pytest

from mirrorbot.settings.model import Method
from tests.settings.operators_file import mirror, problems


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("branch: 2.10", "2.10"),
        ("branch: 20240101", "20240101"),
        ("branch: no", "no"),
        ("branch: 0x1f", "0x1f"),
        ("branch: 'null'", "null"),
        ("branch: refs/heads/main", "main"),
        ("branch: 发布/一", "发布/一"),
        ("to: 2026-01-01", "2026-01-01"),
        ("to: 0012345", "0012345"),
        ("to: 12e4567", "12e4567"),
        ("pull_request: no", False),
        ("draft: Yes", True),
        ("method: Hard-Reset", Method.HARDRESET),
        ("method: none", Method.NONE),
        ("check_grace: 0", timedelta()),
        ("stale_after: 1w 2d", timedelta(days=9)),
        ("keep: docs/**", ("docs/**",)),
        ("keep: ./README.md", ("/README.md",)),
        ("labels:", ()),
        ("labels: [1.10, no]", ("1.10", "no")),
        ("reviewers: '@ada, acme/team'", ("ada", "acme/team")),
        ("branches: ['release/*:vendor/*', 'v[0-9]*']", ("release/*:vendor/*", "v[0-9]*")),
        ("conflict_label: null", None),
    ],
)
def test_values_as_people_write_them(line, expected):
    assert getattr(mirror(line), line.partition(":")[0]) == expected


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("branch: --upload-pack=x", "not a valid branch"),
        ("branch: a..b", "not a valid branch"),
        ("branch: +main", "not a valid branch"),
        ("branch: main.lock", "not a valid branch"),
        ("branch: release/*", "cannot hold a *"),
        ("branch:", "has no value"),
        ('branch: "a\\e[2J"', "invisible"),
        ("branch: [a, b]", "one piece of text"),
        ("branches: release/*:vendor", "both sides"),
        ("tags: -d", "not a valid name or glob"),
        ("tags: a*a*a*a*a*a*a*b", "wildcards"),
        ("to: --all", "one commit"),
        ("keep: ../x", "inside the repository"),
        ("keep: docs\\api", "/ between folders"),
        ("keep: docs/**, README.md", "by itself"),
        ("keep: docs/*.{md,rst}", "by itself"),
        ("keep: v[z-a]", "backwards"),
        ("keep: *.md", "put quotes"),
        ("keep: !docs", "put quotes"),
        ("upstream: ext::sh -c x", "git URL"),
        ("upstream: ftp://example.com/x", "starts with"),
        ("upstream: acme/*", "only `fork`"),
        ("method: mrege", "did you mean `merge`"),
        ("metod: merge", "did you mean `method`"),
        ("upstream-branch: a", "did you mean `upstream_branch`"),
        ("mergeMethod: merge", "did you mean `method`"),
        ("changelog: {mutes: x}", "did you mean `mute`"),
        ("draft: maybe", "yes or no"),
        ("check_grace: 10", "with a unit"),
        ("schedule: 0 25 * * *", "bad hour"),
        ("schedule: */5 * * * *", "put quotes"),
        ("schedule: @daily", "put quotes"),
        ("timezone: europe/berlin", "did you mean Europe/Berlin"),
        ("origin: operator", "cannot be set"),
        ("exclude: acme/y", "needs a pattern"),
        ("fork: acme/y", "duplicate key: `fork` is on line 2"),
        ("branch: \u201cmain\u201d", "curly quotes"),
        ("branch\uff1amain", "full-width colon"),
        ("branch:main", "space after the colon"),
        ("branch: 'main", "close the quote"),
        ("branch: ${A B}", "write a variable"),
        ("fork_token: $TOKEN", "with braces"),
    ],
)
def test_a_mistake_gets_its_line_and_a_remedy(line, advice):
    found = problems(f"mirrors:\n  - fork: acme/x\n    {line}\n")
    assert {line for line, _ in found} == {3}
    assert any(advice in message for _, message in found), found
