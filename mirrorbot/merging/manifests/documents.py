"""Formats whose entries span lines, merged as whole files."""

import json
import re
from collections.abc import Sequence
from typing import Any

from mirrorbot.git.repository import Repository
from mirrorbot.merging.hunks import Chunk, Lines, hunks_in, split_lines, three_way
from mirrorbot.merging.manifests.keyed import Clash, merge_by_key
from mirrorbot.merging.texts import Text

_PINS = ("integrity", "resolved")
_PIN_LINE = re.compile(rb" {0,2}(version|source|checksum|resolution|resolved|integrity)\b")
_TOML_PACKAGE = re.compile(rb'\[\[package\]\]\r?\nname = "([^"]+)"|(\[metadata\])')
_YARN_PACKAGE = re.compile(rb"(?m)^([^\s#].*):\r?$")


def merge_json(_cache: Repository, text: Text) -> Sequence[Chunk]:
    """Merge a JSON file by key.

    Only for a file that is laid out as npm writes it, since all of it is written anew.
    """
    indent = re.match(rb"\{(\r?\n)([ \t]+)", text.upstream)
    if not indent:
        raise Clash
    ending = text.upstream[len(text.upstream.rstrip()) :]

    def written(value: object) -> bytes:
        dumped = json.dumps(value, indent=indent[2].decode(), ensure_ascii=False)
        return dumped.encode().replace(b"\n", indent[1]) + ending

    try:
        base, fork, upstream = map(json.loads, (text.base, text.fork, text.upstream))
        if (written(fork), written(upstream)) != (text.fork, text.upstream):
            raise Clash
        merged = _merge_objects(*(json.dumps(each) for each in (base, fork, upstream)))
        return [split_lines(written(json.loads(merged)))]
    except (ValueError, RecursionError):
        raise Clash from None


def _merge_objects(was: str | None, ours: str | None, theirs: str | None) -> str:
    """Values are compared as JSON, since Python takes 1 for true and null for a missing key."""
    objects: list[Any] = [json.loads(each or "null") for each in (was or "{}", ours, theirs)]
    if not all(isinstance(each, dict) for each in objects):
        raise Clash
    # A locked package's fields describe one download, so they cannot come from two.
    if any(objects[1].get(pin) != objects[2].get(pin) for pin in _PINS):
        raise Clash
    base, fork, upstream = ({k: json.dumps(v) for k, v in each.items()} for each in objects)
    merged = merge_by_key(base, fork, upstream, _merge_objects, str.lower)
    return json.dumps({key: json.loads(value) for key, value in merged.items()})


def merge_toml_lock(cache: Repository, text: Text) -> Sequence[Chunk]:
    return _merge_packages(cache, text, _TOML_PACKAGE)


def merge_yarn_lock(cache: Repository, text: Text) -> Sequence[Chunk]:
    return _merge_packages(cache, text, _YARN_PACKAGE)


def _merge_packages(cache: Repository, text: Text, start: re.Pattern[bytes]) -> Sequence[Chunk]:
    """Hunks remain in a package that both sides changed, as in the project's own dependencies."""
    gap = b"\r\n" if b"\r\n" in text.upstream else b"\n"

    def packages(content: bytes) -> dict[bytes, list[Chunk]]:
        found = list(start.finditer(content))
        starts = [0, *(each.start() for each in found), len(content)]
        names = [b"", *(each[1] or b"~" for each in found)]
        blocks: dict[bytes, bytes] = {}
        for name, begin, end in zip(names, starts, starts[1:], strict=False):
            # Versions of one package count as one entry, since others may name it without one.
            blocks[name] = blocks.get(name, b"") + content[begin:end]
        return {name: [split_lines(block)] for name, block in blocks.items() if block}

    def combine(*sides: list[Chunk] | None) -> list[Chunk]:
        base, fork, upstream = (_lines(side) for side in sides)
        pins = {tuple(filter(_PIN_LINE.match, lines)) for lines in (fork, upstream)}
        if not (base and fork and upstream) or len(pins) > 1:
            raise Clash
        return three_way(cache, base, fork, upstream)

    # With a blank line after it, the last package compares like any other.
    sides = (text.base, text.fork, text.upstream)
    base, fork, upstream = (packages(side + gap) for side in sides)
    merged = merge_by_key(base, fork, upstream, combine, lambda name: name.lstrip(b'"'))
    *chunks, last = (chunk for each in merged.values() for chunk in each)
    if hunks_in([last]) or _lines([last])[-1] != gap:
        raise Clash
    return [*chunks, _lines([last])[:-1]]


def _lines(chunks: list[Chunk] | None) -> Lines:
    return tuple(line for chunk in chunks or () if isinstance(chunk, tuple) for line in chunk)
