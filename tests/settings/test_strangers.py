"""The limits on a config that anyone may have written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirrorbot.settings.model import Mirror
from mirrorbot.settings.problems import ConfigError
from mirrorbot.settings.secrets import reveal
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
