"""Variables from the environment, and the secrets that they hold."""

from pathlib import Path

import pytest
from pydantic import SecretStr

from mirrorbot.redaction import redact
from mirrorbot.settings import model
from mirrorbot.settings.load import load_config, load_with_warnings
from mirrorbot.settings.model import Method
from mirrorbot.settings.secrets import UnsetVariable, reveal
from tests.settings.operators_file import load, mirror, problems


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
