"""Checks exchanges against GitHub's own description, so the fake cannot share our mistakes."""

import functools
import json
import os
import re

from tests.support.needs import need_path

# Any endpoint can answer with these, but the description lists them only here and there.
_UNIVERSAL = {301, 307, 401, 403, 404, 429}
_PORT = re.compile(rb"127\.0\.0\.1:\d+")


@functools.cache
def description():
    """None where it is not installed, which only CI forbids."""
    if not os.environ.get("MIRRORBOT_OPENAPI") and not os.environ.get("CI"):
        return None
    return Description(json.loads(need_path("MIRRORBOT_OPENAPI").read_bytes()))


def _validator_class():
    from jsonschema.validators import extend
    from openapi_schema_validator import OAS30Validator, oas30_format_checker

    def unless_null(check):
        """GitHub means `nullable` to cover the schemas that are combined beside it."""

        def keyword(validator, value, instance, schema):
            is_excused = instance is None and schema.get("nullable")
            return () if is_excused else check(validator, value, instance, schema)

        return keyword

    names = ("allOf", "anyOf", "oneOf", "enum")
    keywords = {name: unless_null(OAS30Validator.VALIDATORS[name]) for name in names}
    return functools.partial(extend(OAS30Validator, keywords), format_checker=oas30_format_checker)


class Description:
    def __init__(self, document):
        self._document = document
        self._inlined = set()
        self._accepted = set()
        self._validator = _validator_class()

    def problems(self, template, request, reply):
        operation = self._document["paths"].get(template, {}).get(request.method.lower())
        if operation is None:
            return [f"GitHub has no {request.method} {template}"]
        self._inline(operation)
        found = [
            *self._request_problems(operation, request),
            *self._reply_problems(operation, reply),
        ]
        return [f"{request.method} {request.target}: {problem}" for problem in found]

    def _request_problems(self, operation, request):
        known = {p["name"]: p for p in operation.get("parameters", ()) if p["in"] == "query"}
        for name, text in request.query.items():
            if name not in known:
                yield f"unknown parameter {name}"
                continue
            schema = known[name]["schema"]
            is_number = schema.get("type") == "integer" and text.isdigit()
            yield from self._mismatches(name, schema, int(text) if is_number else text)
        body = operation.get("requestBody", {})
        if request.json is None:
            yield from ["no body"] if body.get("required") else []
        elif not body:
            yield "a body where none is taken"
        else:
            schema = body["content"]["application/json"]["schema"]
            yield from self._mismatches("request", schema, request.json)
            # The schemas allow extra fields, so a misspelt one would pass.
            forms = [schema, *schema.get("oneOf", ()), *schema.get("anyOf", ())]
            fields = {name for form in forms for name in form.get("properties", ())}
            yield from (f"unknown field {name}" for name in set(request.json) - fields)

    def _reply_problems(self, operation, reply):
        documented = operation["responses"].get(str(reply.status))
        if documented is None and reply.status not in _UNIVERSAL:
            yield f"undocumented status {reply.status}"
        elif documented and "content" in documented:
            schema = documented["content"]["application/json"]["schema"]
            yield from self._mismatches("reply", schema, reply.data)
        elif reply.status >= 300:
            schema = self._document["components"]["schemas"]["basic-error"]
            yield from self._mismatches("reply", schema, reply.data)
        elif reply.data is not None:
            yield "a body where none is given"

    def _mismatches(self, what, schema, value):
        key = (id(schema), hash(_PORT.sub(b"", json.dumps(value).encode())))
        if key in self._accepted:
            return []
        errors = list(self._validator(schema).iter_errors(value))
        if not errors:
            self._accepted.add(key)
        return [f"{what} at {error.json_path}: {error.message[:200]}" for error in errors]

    def _inline(self, node):
        """Replaces references in place, once; following them at every use is far slower."""
        if not isinstance(node, dict | list) or id(node) in self._inlined:
            return
        self._inlined.add(id(node))
        for key, child in list(node.items() if isinstance(node, dict) else enumerate(node)):
            while isinstance(child, dict) and isinstance(child.get("$ref"), str):
                steps = child["$ref"].split("/")[1:]
                child = node[key] = functools.reduce(dict.__getitem__, steps, self._document)
            self._inline(child)
