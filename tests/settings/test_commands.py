"""The settings of `verify`, `resolvers` and `sandbox`, as people type them."""

from pathlib import Path

import pytest

from mirrorbot.redaction import redact
from mirrorbot.settings.load import load_config
from mirrorbot.settings.problems import ConfigError
from mirrorbot.settings.secrets import UnsetVariable


def mirror(text, path=Path("mirrorbot.yml")):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"mirrors:\n- fork: a/b\n  {text}\n", encoding="utf-8")
    return load_config(path).mirrors[0]


@pytest.mark.parametrize("key", ["sandbox", "resolutions"])
@pytest.mark.parametrize("word", ["off", "Off", "no", "false", "'off'"])
def test_any_way_of_saying_no_is_off(key, word):
    assert getattr(mirror(f"{key}: {word}"), key) == "off"


def test_folders_start_at_the_configs(tmp_path):
    sandbox = mirror("sandbox: {readable: tools, writable: [../out]}", Path("etc/my.yml")).sandbox
    assert (sandbox.readable, sandbox.writable) == ((tmp_path / "etc/tools",), (tmp_path / "out",))


def test_a_command_gets_our_variables_and_keeps_the_shells(monkeypatch):
    monkeypatch.setenv("TOOL", "/opt/some/tool")
    monkeypatch.setenv("LICENCE", "licence-for-the-tool")
    shells = "$f ${f%.x} ${HOME} ${PWD:-.} ${MIRRORBOT_FORK}"
    found = mirror(f"verify: |\n    ${{TOOL}} ${{LICENCE}}\n    echo $${{f}} {shells}")
    assert found.verify == f"/opt/some/tool licence-for-the-tool\necho ${{f}} {shells}"
    assert redact(found.verify).startswith("/opt/some/tool ***\n")


@pytest.mark.parametrize(
    "text",
    [
        "verify: ${UNSET}",
        "resolvers: [{paths: a, run: '${UNSET}'}]",
        "sandbox: {env: {A: '${UNSET}'}}",
    ],
)
def test_an_unset_variable_fails_the_mirror_and_never_passes_as_an_empty_command(text):
    with pytest.raises(UnsetVariable, match="UNSET"):
        mirror(text).require_variables()


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("verify:", "`verify` has no value"),
        ("verify: yes", "`verify` must be a shell command"),
        ("verify: make\xa0test", "non-breaking space"),
        (f"verify: {'x' * 20_001}", "20,000 characters or fewer"),
        ("sandbox: on", "`sandbox` must be `off`"),
        ("sandbox: {netwrk: yes}", "did you mean `network`"),
        ("sandbox: {env: {A=b: c}}", "`env` must have names"),
        ("resolvers: [{paths: a}]", "either `take` or `run`"),
        ("resolvers: [{paths: a, take: fork, run: make}]", "either `take` or `run`"),
        ("resolvers: [{paths: [], take: fork}]", "needs `paths`"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_named_once_with_its_line(text, says):
    with pytest.raises(ConfigError) as caught:
        mirror(text)
    (problem,) = caught.value.problems
    assert (problem.place.line, says in str(problem)) == (3, True)
