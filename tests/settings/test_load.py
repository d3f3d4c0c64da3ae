"""What the operator's config means: defaults, paths, names and patterns."""

from pathlib import Path

import pytest

from mirrorbot.errors import UsageError
from mirrorbot.settings import model
from mirrorbot.settings.load import find_config, make_mirror
from mirrorbot.settings.model import Config, Method
from tests.settings.operators_file import load


def names(*entries, key="mirrors"):
    config = load(f"{key}:\n" + "".join(f"  - {entry}\n" for entry in entries))
    return [entry.name for entry in getattr(config, key)]


def test_defaults_and_changelog_lie_under_each_mirror():
    first, second = load(
        "changelog: {mute: Docs, areas: {GPU: gpu/**}}\n"
        "defaults: {method: merge, labels: sync, branch: main, changelog: {watch_words: ABI}}\n"
        "mirrors:\n"
        "  - a/b\n"
        "  - {fork: a/c, method: auto, labels: [], branches: v*,\n"
        "     changelog: {mute: [], areas: {CPU: {tags: cpu}}}}\n"
    ).mirrors
    assert (first.method, first.labels, first.branch) == (Method.MERGE, ("sync",), "main")
    assert (second.method, second.labels, second.branch) == (Method.AUTO, (), None)
    assert (first.changelog.mute, second.changelog.mute) == (("Docs",), ())
    assert second.changelog.watch_words == ("ABI",)
    assert second.changelog.areas == {
        "GPU": model.AreaRule(paths=("gpu/**",)),
        "CPU": model.AreaRule(tags=("cpu",)),
    }


def test_paths_start_at_the_files_folder(tmp_path):
    (tmp_path / "etc/acme/x").mkdir(parents=True)
    (tmp_path / "etc/repos/up.git").mkdir(parents=True)
    config = load(
        "templates: t\n"
        "defaults: {upstream: ../up}\n"
        "mirrors: [fork.git, {fork: acme/x, upstream: repos/up.git}, 'git@example.com:a/b']\n"
        "digests: [{markdown: out/d.md, template: d.j2}, {markdown: '-'}]\n",
        "etc/mirrorbot.yml",
    )
    assert [(m.fork, m.upstream) for m in config.mirrors] == [
        (f"{tmp_path}/etc/fork.git", f"{tmp_path}/up"),
        ("acme/x", f"{tmp_path}/etc/repos/up.git"),
        ("git@example.com:a/b", f"{tmp_path}/up"),
    ]
    assert make_mirror(config, fork="a/b").upstream == f"{tmp_path}/up"
    assert config.templates == tmp_path / "etc/t"
    assert config.digests[0].template == tmp_path / "etc/d.j2"
    assert [digest.markdown for digest in config.digests] == [f"{tmp_path}/etc/out/d.md", "-"]


def test_mirror_names_survive_reordering_and_hold_no_password():
    entries = [
        "a/b",
        "{fork: a/b, branch: vendor}",
        "{fork: a/c, branch: main}",
        "https://user:hunter22@example.com/a/b.git",
        "https://tokenvalue@example.com/a/d",
        "upstream: up/stream",
    ]
    expected = ["a/b", "a/b:vendor", "a/c", "https://example.com/a/b.git"]
    expected += ["https://example.com/a/d", "up/stream"]
    assert names(*entries) == expected
    assert names(*reversed(entries)) == expected[::-1]


def test_digest_names_survive_reordering_and_rotation(monkeypatch):
    entries = [
        "slack_webhook: ${HOOK_A}",
        "slack_webhook: ${HOOK_B}",
        "slack_webhook: https://example.com/hunter22",
        "markdown: digest.md",
    ]
    before = names(*entries, key="digests")
    monkeypatch.setenv("HOOK_A", "https://example.com/rotated")
    assert names(*reversed(entries), key="digests") == before[::-1]
    assert before == [
        "slack_webhook:HOOK_A",
        "slack_webhook:HOOK_B",
        "slack_webhook:9be14993ab22",
        "markdown:digest.md",
    ]


def test_patterns():
    (fleet,) = load("mirrors:\n  - fork: acme/*\n    exclude: [Acme/web, old-*]").mirrors
    repositories = ["ACME/jax", "acme/web", "acme/old-x", "other/jax"]
    assert fleet.is_pattern
    assert list(filter(fleet.covers, repositories)) == ["ACME/jax"]


def test_make_mirror():
    config = load("defaults: {method: merge, keep: a}\nchangelog: {mute: Docs}")
    made = make_mirror(config, fork="a/b", method=None, keep=(), pull_request=False)
    assert (made.name, made.method, made.keep) == ("a/b", Method.MERGE, ("a",))
    assert (made.pull_request, made.changelog.mute) == (False, ("Docs",))
    with pytest.raises(UsageError, match="`branch` is not a valid"):
        make_mirror(Config(), fork="a/b", branch="-x")


def test_find_config():
    assert find_config(None) is None
    Path("mirrorbot.yaml").touch()
    assert find_config(None) == Path("mirrorbot.yaml")
    assert find_config(Path("other.yml")) == Path("other.yml")
    Path("mirrorbot.yml").touch()
    with pytest.raises(UsageError, match="Both"):
        find_config(None)


@pytest.mark.parametrize("name", [".github/mirrorbot.yml", "pull.yml"])
def test_a_forks_file_is_never_read_as_the_operators(name):
    with pytest.raises(UsageError, match="fork's own config"):
        load("mirrors: [/etc]", name)
