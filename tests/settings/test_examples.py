import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from mirrorbot.settings.forks import Fork, mirrors_from_bytes
from mirrorbot.settings.load import load_config
from mirrorbot.settings.model import Config
from mirrorbot.settings.schema import config_schema
from mirrorbot.settings.validation import all_keys

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "config/mirrorbot.schema.json").read_text())


def schema_accepts(text):
    return Draft202012Validator(SCHEMA).is_valid(YAML(typ="safe").load(text))


def test_the_schema_is_current():
    Draft202012Validator.check_schema(SCHEMA)
    assert config_schema() == SCHEMA, (
        "run: python -m mirrorbot.settings.schema > config/mirrorbot.schema.json"
    )


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/*.yml")), ids=lambda path: path.name)
def test_examples_load_and_fit_the_schema(path):
    assert load_config(path).mirrors
    assert schema_accepts(path.read_text())


@pytest.mark.parametrize("name", ["mirrorbot.yml", "pull.yml"])
def test_the_examples_for_forks_load(name):
    content = (ROOT / "config/in-a-fork/.github" / name).read_bytes()
    assert len(mirrors_from_bytes(content, name, Fork("acme/jax"))) == 2


@pytest.mark.parametrize(
    ("entry", "accepted"),
    [
        ("a/b", True),
        ("{fork: a/b, branch: 2.10, to: 1234567, labels: one, draft: no}", True),
        ("{fork: a/b, changelog: {areas: {GPU: gpu/**}}}", True),
        ("{fork: a/b, metod: merge}", False),
        ("{fork: a/b, method: mrege}", False),
        ("{fork: a/b, origin: operator}", False),
        ("{fork: a/b, check_grace: 10}", False),
    ],
)
def test_what_the_schema_accepts(entry, accepted):
    assert schema_accepts(f"mirrors: [{entry}]") is accepted


@pytest.mark.parametrize("page", ["configuration.md", "migrating.md"])
def test_the_configs_in_the_docs_load(page):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert blocks
    for block in blocks:
        if named := re.match(r"# (\.github/\S+)", block):
            assert mirrors_from_bytes(block.encode(), named[1], Fork("acme/jax"))
        else:
            Path("mirrorbot.yml").write_text(block)
            assert load_config("mirrorbot.yml") != Config()
            assert schema_accepts(block)


def test_every_key_is_documented():
    page = (ROOT / "docs/configuration.md").read_text()
    assert {key for key in all_keys(Config) if f"`{key}`" not in page} == set()
