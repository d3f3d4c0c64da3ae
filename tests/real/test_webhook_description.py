"""Holds the sample payloads, and the code that reads them, to GitHub's own description."""

import json

import pytest

from tests.support import payloads
from tests.support.needs import need_path
from tests.support.web import SECRET, Desk, mirror, signed

pytestmark = pytest.mark.real

FORK, PROPOSAL = "acme/app", "mirrorbot/main"
SAMPLES = [
    payloads.push(FORK, modified=["a.py"]),
    payloads.check_suite(FORK, PROPOSAL),
    payloads.check_run(FORK, PROPOSAL),
    payloads.status(FORK, PROPOSAL),
    *(
        payloads.pull_request(FORK, action)
        for action in [
            "closed",
            "reopened",
            "unlabeled",
            "ready_for_review",
            "dequeued",
            "submitted",
        ]
    ),
    *(payloads.repository(FORK, action) for action in ("renamed", "archived", "transferred")),
    *(payloads.installation(action) for action in ("created", "deleted", "suspend")),
    payloads.installation("added", "installation_repositories"),
]
_KINDS = {str: "string", bool: "boolean", int: "integer", list: "array", dict: "object"}
_BLANKS = {"string": "", "boolean": False, "integer": 0, "number": 0, "array": []}


class Webhooks:
    def __init__(self, document):
        self.document = document

    def schema_of(self, event, payload):
        name = "-".join(filter(None, (event, payload.get("action")))).replace("_", "-")
        body = self.document["x-webhooks"][name]["post"]["requestBody"]
        return body["content"]["application/json"]["schema"]

    def flat(self, schema):
        if "$ref" in schema:
            return self.flat(self.document["components"]["schemas"][schema["$ref"].split("/")[-1]])
        forms = [*schema.get("allOf", ()), *schema.get("anyOf", schema.get("oneOf", ()))[:1]]
        merged = dict(schema)
        for form in map(self.flat, forms):
            properties = merged.get("properties", {}) | form.get("properties", {})
            required = [*merged.get("required", ()), *form.get("required", ())]
            merged = form | merged | {"properties": properties, "required": required}
        return merged

    def mismatches(self, schema, value, place=""):
        schema = self.flat(schema)
        if schema.get("type") != _KINDS[type(value)] or value not in schema.get("enum", [value]):
            yield f"{place} cannot be {value!r}"
        elif isinstance(value, list):
            for item in value:
                yield from self.mismatches(schema["items"], item, f"{place}[]")
        elif isinstance(value, dict):
            for key, item in value.items():
                if key in schema["properties"]:
                    yield from self.mismatches(schema["properties"][key], item, f"{place}.{key}")
                else:
                    yield f"{place}.{key} is unknown"

    def sparest(self, schema, sample):
        """The least that GitHub may send: no optional field, and null wherever it is allowed."""
        schema = self.flat(schema)
        if schema.get("nullable"):
            return None
        if schema.get("type") == "array":
            return [self.sparest(schema["items"], item) for item in sample or ()]
        if schema.get("type") in _BLANKS:
            return _BLANKS[schema["type"]] if sample is None else sample
        fields = schema.get("properties", {})
        names = fields.keys() & schema.get("required", ())
        return {name: self.sparest(fields[name], (sample or {}).get(name)) for name in names}


@pytest.fixture(scope="module")
def webhooks():
    return Webhooks(json.loads(need_path("MIRRORBOT_OPENAPI").read_bytes()))


@pytest.mark.parametrize(
    ("event", "payload"), SAMPLES, ids=[f"{e} {p.get('action', '')}" for e, p in SAMPLES]
)
def test_samples_are_real_and_the_sparest_payload_is_read(webhooks, event, payload):
    schema = webhooks.schema_of(event, payload)
    assert list(webhooks.mismatches(schema, payload)) == []
    client = Desk(mirror(FORK), secret=SECRET).client()
    assert client.post("/webhook", **signed(event, payload)).status_code == 202
    spare = webhooks.sparest(schema, payload)
    assert client.post("/webhook", **signed(event, spare)).status_code in (200, 202)


def test_a_wrong_sample_is_noticed(webhooks):
    event, payload = payloads.status(FORK, state="passed")
    found = webhooks.mismatches(webhooks.schema_of(event, payload), payload | {"branch": "main"})
    assert list(found) == [".state cannot be 'passed'", ".branch is unknown"]
