from datetime import timedelta
from pathlib import Path

import pytest
from pydantic import SecretStr

from mirrorbot.errors import UsageError
from mirrorbot.redaction import redact
from mirrorbot.settings import model
from mirrorbot.settings.load import find_config, load_config, load_with_warnings, make_mirror
from mirrorbot.settings.model import Config, Method
from mirrorbot.settings.problems import ConfigError
from mirrorbot.settings.secrets import UnsetVariable, reveal


def load(text, name="mirrorbot.yml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(name)


def mirror(*lines):
    (only,) = load("\n    ".join(["mirrors:\n  - fork: acme/x", *lines])).mirrors
    return only


def problems(text):
    with pytest.raises(ConfigError) as caught:
        load(text)
    return [(problem.place.line, problem.message) for problem in caught.value.problems]


def names(*entries, key="mirrors"):
    config = load(f"{key}:\n" + "".join(f"  - {entry}\n" for entry in entries))
    return [entry.name for entry in getattr(config, key)]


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


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        ("", 1, "empty"),
        ("```yaml\nmirrors: [a/b]", 1, "backticks"),
        ("mirrors:\n  - fork.git\n  - ./fork.git/", 3, "same branch"),
        ("- acme/x", 1, "key: value"),
        ("mirrors: [a/b]\n---\nmirrors: [a/c]", 3, "second document"),
        ("mirrors:\n\t- a/b", 2, "tabs"),
        ("mirrors:\n  -fork: a/b", 2, "space after the dash"),
        ("mirrors:\n  - fork:a/b", 2, "space after the colon"),
        ("mirrors:\n\u00a0\u00a0- fork: a/b", 2, "non-breaking"),
        ("mirrors:\n  - branch: main", 2, "missing key `fork`"),
        ("mirrors:\n  - {fork: a/b, upstream: A/b}", 2, "from itself"),
        ("mirrors:\n  - {fork: a/b, branch: x, branches: y}", 2, "replaces"),
        ("mirrors:\n  - a/b\n  - https://github.com/A/b.git", 3, "line 2 syncs the same branch"),
        (
            "mirrors:\n  - {fork: a/b, branch: x}\n  - {fork: a/b, branches: 'y:x'}",
            3,
            "same branch",
        ),
        ("mirrors:\n  - {fork: a/b, name: n}\n  - {fork: a/c, name: n}", 3, "same name"),
        ("mirrors: [a/b]\nmethod: merge", 2, "indentation"),
        ("defaults:\n  fork: a/b", 2, "cannot have a default"),
        ("digests:\n  - areas: XLA", 2, "needs one of"),
        ("digests:\n  - {markdown: a, job_summary: yes}", 2, "one destination"),
        ("digests:\n  - slack_channel: general", 2, "missing key `slack_token`"),
        ("digests:\n  - slack_token: t\n    slack_channel: #general", 3, "starts with #"),
        ("digests:\n  - webhook: https://example.com", 2, "missing key `webhook_secret`"),
        ("digests:\n  - slack_webhook: general", 2, "must be a URL"),
        ("digests:\n  - markdown: a\n  - markdown: a", 3, "`name`"),
        ("hosts:\n  - url: https://example.com", 2, "missing key `kind`"),
        ("app:\n  id: 1", 1, "private_key_file"),
        ("web:\n  port: 70000", 2, "65535"),
        ("timeout: ${UNSET_HERE}", 1, "UNSET_HERE is not set"),
        (b"# a\n# caf\xe9\n", 2, "UTF-8"),
        ("a: 1\nb: \x00", 2, "control character"),
    ],
)
def test_a_broken_file(text, line, advice):
    ((found_line, message),) = problems(text)
    assert found_line == line
    assert advice in message


def test_every_problem_is_reported_at_once():
    found = problems(
        "timeout: soon\n"
        "mirrors:\n"
        "  - fork: a/b\n"
        "    method:merge\n"
        "    lables: x\n"
        "  - branch: main\n"
        "digests:\n"
        "  - areas: XLA\n"
    )
    assert [line for line, _ in found] == [1, 4, 5, 6, 8]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_editors_save_them(encoding, newline):
    text = "---\nmirrors:  \n- fork: acme/x \n  labels: naïve\n...\n".replace("\n", newline)
    assert load(text.encode(encoding)).mirrors == (mirror("labels: naïve"),)


def test_anchors_and_merge_keys():
    config = load(
        "common: &common {method: merge, draft: yes}\n"
        "mirrors:\n"
        "  - {fork: a/b, draft: no, <<: *common}\n"
    )
    assert (config.mirrors[0].method, config.mirrors[0].draft) == (Method.MERGE, False)


def test_limits():
    bomb = "a0: &a0 [x, x]\n" + "".join(
        f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12)
    )
    assert "aliases" in problems(bomb)[0][1]
    assert "levels deep" in problems("a: " + "[" * 100_000)[0][1]
    assert "no anchor" in problems("a: &a [*a]")[0][1]
    assert "1 MB" in problems("#" * 1_000_001)[0][1]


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


def test_variables(monkeypatch):
    monkeypatch.setenv("THE_BRANCH", "2.10")
    monkeypatch.setenv("THE_TOKEN", "not: yaml ${OTHER}\n")
    found = mirror(
        "branch: v${THE_BRANCH}",
        "method: ${UNSET_HERE:-merge}",
        "labels: $${literal}",
        "fork_token: ${THE_TOKEN}",
    )
    assert (found.branch, found.method, found.labels) == ("v2.10", Method.MERGE, ("${literal}",))
    assert reveal(found.fork_token) == "not: yaml ${OTHER}"
    assert redact("a not: yaml ${OTHER} b") == "a *** b"


def test_an_unset_variable_fails_only_what_needs_it(monkeypatch):
    monkeypatch.setenv("BLANK_HERE", "")
    load(
        "mirrors:\n"
        "  - a/b\n"
        "  - fork: ${NO_FORK}\n"
        "    method: ${NO_METHOD}\n"
        "digests:\n"
        "  - slack_webhook: ${BLANK_HERE}\n"
        "app:\n"
        "  id: ${NO_ID}\n"
        "  private_key: ${NO_KEY}\n"
    )
    config, warnings = load_with_warnings(Path("mirrorbot.yml"))
    assert [warning.place.line for warning in warnings] == [3, 4, 6, 8, 9]
    assert config.mirrors[1].fork == "${NO_FORK}"
    config.mirrors[0].require_variables()
    with pytest.raises(UnsetVariable, match="NO_METHOD"):
        config.mirrors[1].require_variables()
    with pytest.raises(UnsetVariable, match="BLANK_HERE"):
        reveal(config.digests[0].slack_webhook)
    assert "NO_ID and NO_KEY" in str(config.app.missing_variables())
    assert config == load_config("mirrorbot.yml")


@pytest.mark.parametrize(
    "text",
    [
        "digests:\n  - slack_webhook: SECRET",
        "digests:\n  - slack_webhook:SECRET",
        "digests:\n  - slack_webhook: 'SECRET",
        "digests:\n  - SECRET",
        "web: {token:SECRET}",
        "web: {token: *SECRET}",
        "web: {token: [SECRET]}",
        "web: {token: a, SECRET: b, SECRET: c}",
        "web: {token: SECRET: b}",
        "timeout: ${LEAK}",
        "mirrors:\n  - fork: https://user:SECRET/x@example.com/a",
    ],
)
def test_no_error_shows_a_secret(text, monkeypatch):
    secret = "s3cr3tTOKENvalue"
    monkeypatch.setenv("LEAK", secret)
    assert secret not in str(problems(text.replace("SECRET", secret)))


def test_every_secret_setting_is_known_as_one():
    kinds = [
        k for k in vars(model).values() if isinstance(k, type) and issubclass(k, model.Settings)
    ]
    fields = [item for kind in kinds for item in kind.model_fields.items()]
    secret = {name for name, field in fields if SecretStr.__name__ in str(field.annotation)}
    assert secret == set(model.SECRET_KEYS)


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
