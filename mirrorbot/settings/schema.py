"""The JSON Schema of mirrorbot.yml, for editors. Running this module prints it."""

import ast
import inspect
import json
from datetime import timedelta
from typing import Any

from pydantic import BaseModel

from mirrorbot.settings import model

_Schema = dict[str, Any]
_VARIABLE = {"type": "string", "pattern": r"\$\{"}
_YES_OR_NO = {"enum": ["yes", "no", "on", "off", "Yes", "No", "true", "false"]}


def config_schema() -> _Schema:
    """Pydantic's schema, widened to the spellings that the reader also takes."""
    schema = model.Config.model_json_schema()
    definitions = schema["$defs"]
    for name, definition in {"Config": schema, **definitions}.items():
        if "properties" in definition:
            definition["properties"] = _properties(getattr(model, name), definition["properties"])
    definitions["Method"] = {"anyOf": [definitions["Method"], _VARIABLE]}
    definitions["AreaRule"] = {"anyOf": [definitions["AreaRule"], _widened({"type": "array"})]}
    mirrors = schema["properties"]["mirrors"]["anyOf"][0]
    mirrors["items"] = {"anyOf": [mirrors["items"], {"type": "string"}]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "mirrorbot.yml",
        "patternProperties": {"^x-": {}},
    }


def _properties(settings: type[BaseModel], properties: _Schema) -> _Schema:
    descriptions = _descriptions(settings)
    result = {}
    for key, generated in properties.items():
        if generated.get("readOnly"):
            continue
        shape = {
            word: value for word, value in generated.items() if word not in ("title", "default")
        }
        result[key] = {"description": descriptions[key], **_widened(shape)}
        if default := generated.get("default"):
            value = settings.model_fields[key].default
            result[key]["default"] = _duration(value) if isinstance(value, timedelta) else default
    return result


def _widened(shape: _Schema) -> _Schema:
    match shape:
        case {"anyOf": options} if "examples" not in shape:
            return shape | {"anyOf": [_widened(option) for option in options]}
        case {"type": "array"}:
            item = _widened(shape.get("items", {"type": "string"}))
            return {"anyOf": [shape | {"items": item}, item, {"type": "null"}]}
        case {"type": "boolean"}:
            return {"anyOf": [shape, _YES_OR_NO, _VARIABLE]}
        case {"type": "integer"} | {"enum": _}:
            return {"anyOf": [shape, _VARIABLE]}
        case {"type": "string"}:
            # An editor takes a branch called 2.10 for a number.
            return {"type": ["string", "number"]}
    return shape


def _descriptions(settings: type[BaseModel]) -> dict[str, str]:
    # Pydantic can read these itself, but would then parse the source at every start.
    (definition,) = ast.parse(inspect.getsource(settings)).body
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(field.target): ast.literal_eval(text.value)
        for field, text in zip(definition.body, definition.body[1:], strict=False)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def _duration(duration: timedelta) -> str:
    return f"{duration.days}d" if duration.days else f"{duration.seconds // 60}m"


if __name__ == "__main__":
    print(json.dumps(config_schema(), indent=2))
