"""Runs pydantic over a document, and turns what it finds into problems with places."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from mirrorbot.settings.document import Items, YamlMapping
from mirrorbot.settings.model import READ_ONLY
from mirrorbot.settings.problems import Position, Problem, closest, looks_like_key

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

_Model = TypeVar("_Model", bound=BaseModel)
_Location = Sequence[int | str]

_EXPECTED = {
    "bool": "yes or no",
    "int": "a whole number",
    "string": "one piece of text",
    "path": "a path",
    "tuple": "a list, each item on a line that starts with `- `",
    "model": "settings written as `key: value`, indented below it",
    "dict": "entries written as `name: value`, indented below it",
}
# Words from other tools, and other words for the same thing, which no spelling check would find.
_MEANT = {
    "target": ("base", "branch"),
    "base": ("branch",),
    "branch": ("base",),
    "source": ("upstream",),
    "head": ("base",),
    "from": ("upstream",),
    "repo": ("fork",),
    "repository": ("fork",),
    "method": ("mergeMethod",),
    "mergeMethod": ("method",),
    "strategy": ("method", "mergeMethod"),
    "rules": ("mirrors",),
    "forks": ("mirrors",),
    "cron": ("schedule",),
    "interval": ("schedule",),
    "slack": ("slack_webhook",),
    "file": ("markdown",),
    "token": ("fork_token", "slack_token"),
}


def validate(model: type[_Model], section: YamlMapping, problems: list[Problem]) -> _Model | None:
    """The settings, or None after adding to `problems`."""
    reserved = section.keys() & _read_only(model)
    for key in reserved:
        problems.append(Problem(section.place_of(key), f"`{key}` cannot be set; remove it"))
    try:
        return model.model_validate(section.without(*reserved))
    except ValidationError as failure:
        for error in failure.errors(include_url=False):
            problems.append(Problem(_place(section, error["loc"]), _message(model, error)))
        return None


def without_unknown_keys(
    model: type[BaseModel], section: YamlMapping, problems: list[Problem]
) -> YamlMapping:
    known = keys_of(model)
    unknown = [key for key in section if key not in known]
    problems += [Problem(section.place_of(key), _unknown_key(key, known)) for key in unknown]
    return section.without(*unknown)


def sections(
    parent: YamlMapping, key: str, problems: list[Problem], *, bare: str | None = None
) -> Iterator[YamlMapping]:
    """The entries listed under `key`. One that is only text is taken as its `bare` key."""
    listed = parent.get(key) or Items()
    entries = (
        zip(listed, listed.places, strict=True)
        if isinstance(listed, Items)
        else [(listed, parent.place_of(key))]
    )
    for entry, place in entries:
        if isinstance(entry, YamlMapping):
            yield entry
        elif bare and entry and isinstance(entry, str):
            section = YamlMapping(place)
            section.put(bare, entry, place)
            yield section
        else:
            problems.append(Problem(place, f"write each entry of `{key}` as `- key: value`"))


def section_at(parent: YamlMapping, key: str, problems: list[Problem]) -> YamlMapping:
    value = parent.get(key) or YamlMapping()
    if isinstance(value, YamlMapping):
        return value
    problems.append(Problem(parent.place_of(key), f"`{key}` must be {_EXPECTED['model']}"))
    return YamlMapping()


def keys_of(model: type[BaseModel]) -> list[str]:
    """The keys that a file may use."""
    fields = model.model_fields.items()
    return [field.alias or name for name, field in fields if name not in _read_only(model)]


@cache
def _read_only(model: type[BaseModel]) -> set[str]:
    fields = model.model_fields.items()
    return {name for name, field in fields if field.json_schema_extra == READ_ONLY}


def all_keys(model: type[BaseModel]) -> set[str]:
    inner = (model_in(field.annotation) for field in model.model_fields.values())
    return set(keys_of(model)).union(*(all_keys(found) for found in inner if found))


def model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(model_in, get_args(annotation))), None)


def _place(section: YamlMapping, location: _Location) -> Position | None:
    place, value = section.place, section
    for step in location:
        if isinstance(value, YamlMapping) and isinstance(step, str) and step in value:
            place, value = value.place_of(step), value[step]
        elif isinstance(value, Items) and isinstance(step, int):
            place, value = value.places[step], value[step]
    return place


def _message(model: type[BaseModel], error: "ErrorDetails") -> str:
    kind, location = error["type"], error["loc"]
    key = next((step for step in reversed(location) if isinstance(step, str)), "")
    if kind == "extra_forbidden":
        return _unknown_key(key, keys_of(_model_at(model, location[:-1])))
    if kind == "missing":
        return f"missing key `{key}`; add it to this entry"
    if error["input"] in ("", None):
        return f"`{key}` has no value; give it one, in quotes if it starts with #, or remove it"
    if kind == "value_error":
        return f"`{key}` {error['ctx']['error']}"
    if expected := _EXPECTED.get(kind.partition("_")[0]):
        return f"`{key}` must be {expected}"
    return f"`{key}` {error['msg'].removeprefix('Input ')}"


def _model_at(model: type[BaseModel], location: _Location) -> type[BaseModel]:
    for step in location:
        if field := model.model_fields.get(str(step)):
            model = model_in(field.annotation) or model
    return model


def _unknown_key(key: str, known: list[str]) -> str:
    named = f" `{key}`" if looks_like_key(key) else ""
    meant = next((word for word in _MEANT.get(key, ()) if word in known), closest(key, known))
    if meant:
        return f"unknown key{named}; did you mean `{meant}`?"
    return f"unknown key{named}; check its indentation, or use one of: {', '.join(known)}"
