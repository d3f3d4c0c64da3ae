"""The limits on a config that anyone may have written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirrorbot.settings.model import AreaRule, Mirror
from mirrorbot.settings.problems import ConfigError
from mirrorbot.settings.secrets import reveal
from mirrorbot.settings.strangers import ALLOWED_KEYS
from mirrorbot.settings.validation import keys_of, model_in
from tests.settings.forks_file import OURS, PULL, problems, read, rule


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
        "inherited: no",
        "labels: ['${HOME}']",
        "changelog: {watch_words: '${HOME}'}",
        "fork_token: abc",
        "upstream_token: abc",
        "verify: make",
        "sandbox: off",
        "committer: Ada <ada@example.invalid>",
        "signing_key: /keys/bot",
        "resolvers: [{paths: a, run: make}]",
        "resolvers: [{paths: a, take: fork, run: make}]",
        "resolvers: [{paths: a, <<: {run: make}}]",
        "owners: [{paths: a, reviewers: ada, mention: U123456789}]",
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


def operators_keys(model):
    """Each setting that a fork's file may not use, with the keys that lead to it."""
    for key in keys_of(model):
        if key not in ALLOWED_KEYS[model]:
            yield key
        elif inner := model_in(model.model_fields[key].annotation):
            yield from (f"{key}.{name}" for name in operators_keys(inner))


def test_every_setting_is_either_allowed_or_the_operators():
    """A new setting fails this, so that someone decides whether a stranger may use it."""
    assert set(operators_keys(Mirror)) == {
        *("name", "fork", "exclude", "fork_token", "upstream_token", "committer", "signing_key"),
        *("verify", "sandbox", "resolvers.run", "owners.mention"),
    }
    assert all(keys <= set(keys_of(model)) for model, keys in ALLOWED_KEYS.items())


def test_a_setting_that_is_not_listed_is_refused_at_any_depth(monkeypatch):
    monkeypatch.setitem(ALLOWED_KEYS, AreaRule, {"paths"})
    (found,) = problems("changelog:\n  areas:\n    XLA: {paths: xla/**, tags: XLA}", OURS)
    assert found.startswith(f"{OURS}:3: `tags` can only be set in the operator's")


OPERATORS = Mirror(
    verify="make",
    signing_key="/keys/bot",
    resolvers=[{"paths": "go.sum", "run": "go mod tidy"}, {"paths": "*", "take": "fork"}],
)


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("upstream: other/project", OURS),
        ("mirrors: [{upstream: acme/x, upstream_branch: dev}]", OURS),
        ("rules: [{base: main, upstream: 'other:main'}]", PULL),
    ],
)
def test_a_chosen_upstream_never_gets_the_operators_commands_or_key(text, path):
    (chosen,) = read(text, path, defaults=OPERATORS)
    assert (chosen.verify, chosen.signing_key) == (None, None)
    assert [(rule.run, rule.take) for rule in chosen.resolvers] == [(None, None), (None, "fork")]
    assert [warning.split("`")[1] for warning in chosen.warnings] == [
        "run",
        "verify",
        "signing_key",
    ]


@pytest.mark.parametrize("text", ["method: merge", "upstream: Up/Project"])
def test_the_parent_gets_them(text):
    (mirror,) = read(text, OURS, defaults=OPERATORS)
    assert (mirror.verify, mirror.resolvers, mirror.warnings) == ("make", OPERATORS.resolvers, ())
