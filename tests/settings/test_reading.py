"""A file as a whole: how it was saved, its YAML, and what is said of a broken one."""

import pytest

from mirrorbot.settings.model import Method
from tests.settings.operators_file import load, mirror, problems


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
