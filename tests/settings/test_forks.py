import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirrorbot.errors import TryLater
from mirrorbot.settings.forks import Fork, discover_mirrors, mirrors_from_bytes
from mirrorbot.settings.model import Method, Mirror
from mirrorbot.settings.problems import ConfigError
from mirrorbot.settings.secrets import reveal

PULL, OURS = ".github/pull.yml", ".github/mirrorbot.yml"
RESET = "rules:\n  - base: main\n    upstream: up:main\n    mergeMethod: hardreset\n"


def fork(files=None, name="acme/x", parent="up/project", **options):
    def fetch(repository, path):
        text = (files or {}).get(f"{repository}/{path}")
        return None if text is None else text.encode()

    return Fork(name, parent, fetch=fetch, **options)


def read(text, path=PULL, **options):
    return mirrors_from_bytes(text.encode(), path, fork(**options))


def problems(text, path=PULL, **options):
    with pytest.raises(ConfigError) as caught:
        read(text, path, **options)
    return [str(problem) for problem in caught.value.problems]


def rule(*lines, upstream="up:main", **options):
    text = "\n    ".join([f"rules:\n  - base: main\n    upstream: {upstream}", *lines])
    (only,) = read(text, **options)
    return only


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


def test_discovery_order():
    files = {}
    assert discover_mirrors(fork(files)) is None
    files[f"acme/.github/{PULL}"] = RESET
    assert discover_mirrors(fork(files))[0].method is Method.HARDRESET
    files["acme/x/.github/pull.yaml"] = RESET.replace("hardreset", "merge")
    assert discover_mirrors(fork(files))[0].method is Method.MERGE
    files[f"acme/x/{OURS}"] = "method: squash"
    assert discover_mirrors(fork(files))[0].method is Method.SQUASH


@pytest.mark.parametrize("text", ["", "# nothing", "rules: ["])
def test_a_broken_file_never_falls_back(text):
    with pytest.raises(ConfigError):
        discover_mirrors(fork({f"acme/x/{PULL}": text, f"acme/.github/{PULL}": RESET}))


def test_a_failed_fetch_is_not_a_missing_file():
    def fetch(repository, path):
        raise TryLater("rate limit")

    with pytest.raises(TryLater):
        discover_mirrors(Fork("acme/x", fetch=fetch))


@pytest.mark.parametrize(
    ("path", "theirs", "inherited"),
    [
        (PULL, RESET, True),
        (PULL, f"# edited since the fork was made\n{RESET}label: new", True),
        (".github/pull.yaml", RESET, True),
        (PULL, "rules: [", True),
        (PULL, RESET.replace("hardreset", "merge"), False),
        (PULL, RESET.replace("base: main", "base: dev"), False),
        ("README.md", RESET, False),
    ],
)
def test_a_reset_that_upstream_wrote_is_marked(path, theirs, inherited):
    (found,) = read(RESET, files={f"up/project/{path}": theirs})
    assert found.origin == ("inherited pull.yml" if inherited else "pull.yml")
    assert found.inherited is inherited


def test_our_own_format_can_be_inherited_too():
    text = "method: hardreset"
    assert read(text, OURS, files={f"up/project/{OURS}": text})[0].inherited
    assert read(text, OURS)[0].origin == "repository"


def test_a_reset_counts_as_inherited_while_the_parent_is_hidden():
    assert read("method: hardreset", OURS, parent=None)[0].inherited
    assert not read("method: hardreset\nupstream: up/project", OURS, parent=None)[0].inherited


def test_our_own_format_goes_over_the_operators_defaults():
    first, second = read(
        "method: merge\nchangelog: {mute: Docs}\ndefaults: {draft: yes}\n"
        "mirrors: [{fork: Acme/x}, {branch: dev, method: none}]",
        OURS,
        defaults=Mirror(labels="sync", changelog={"watch_words": "ABI"}),
    )
    assert [(m.name, m.method) for m in (first, second)] == [
        ("acme/x", "merge"),
        ("acme/x:dev", "none"),
    ]
    assert (second.draft, second.labels) == (True, ("sync",))
    assert (second.changelog.mute, second.changelog.watch_words) == (("Docs",), ("ABI",))


@pytest.mark.parametrize("wrap", ["{%s}", "defaults: {%s}", "mirrors: [{%s}]"])
@pytest.mark.parametrize(
    "setting",
    [
        "upstream: /srv/private.git",
        "upstream: ../private",
        "upstream: repos/private.git",
        "upstream: ~/private",
        "upstream: 'file:///srv/private.git'",
        "upstream: 'git@ok.example:a/b'",
        "upstream: 'ssh://ok.example/a/b'",
        "upstream: 'http://ok.example/a/b'",
        "upstream: 'https://other.example/a/b'",
        "upstream: 'https://ok.example:8443/a/b'",
        "upstream: 'https://ok.example.other.example/a/b'",
        "upstream: 'https://ok.example@other.example/a/b'",
        "upstream: 'https://ok.example/a/../b'",
        "upstream: 'https://o\u212a.example/a/b'",
        "fork: acme/other",
        "fork: acme/*",
        "name: acme/other",
        "origin: operator",
        "labels: ['${HOME}']",
        "changelog: {watch_words: '${HOME}'}",
        "fork_token: abc",
        "upstream_token: abc",
        "templates: /etc",
        "digests: [{markdown: /tmp/x}]",
        "schedule: 1s",
        "schedule: '* * * * *'",
    ],
)
def test_what_a_stranger_cannot_say(setting, wrap):
    (found,) = problems(wrap % setting, OURS, allowed_hosts=["ok.example"])
    assert found.startswith(f"{OURS}:1: ")


@pytest.mark.parametrize(
    "upstream", ["other/project", "https://OK.example/a/b.git", "http://127.0.0.1:3000/a/b"]
)
def test_a_chosen_upstream_never_gets_the_operators_token(upstream):
    options = {
        "defaults": Mirror(fork_token="for-fork", upstream_token="for-parent"),
        "allowed_hosts": ["ok.example", "http://127.0.0.1:3000"],
    }
    (chosen,) = read(f"upstream: {upstream}\nschedule: 5m", OURS, **options)
    assert (chosen.upstream, chosen.upstream_token) == (upstream, None)
    assert reveal(rule(**options).upstream_token) == "for-parent"
    assert reveal(rule(upstream="dev", **options).upstream_token) == "for-fork"


_PIECES = [
    *("rules", "base", "upstream", "mirrors", "defaults", "changelog", "areas", "_extends", "<<"),
    *(": ", ": ", "\n", "\n  ", "- ", "[", "]", "{", "}", ", ", "&a ", "*a", "? ", "~", "x", '"'),
    *("!!set ", "\\U99999999", "%YAML 9.9\n", "---\n", "|", "\t", "\x85"),
]


@given(st.lists(st.lists(st.sampled_from(_PIECES), max_size=14).map("".join), min_size=8))
def test_any_text_is_read_or_refused_with_a_line(texts):
    for text in texts:
        for path in (PULL, OURS):
            try:
                found = read(text, path)
            except ConfigError as error:
                lines = [problem.place.line for problem in error.problems]
                assert min(lines) >= 1
            else:
                assert all(mirror.fork == "acme/x" for mirror in found)
