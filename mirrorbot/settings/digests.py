"""Checks a digest's destination, and gives it a name that lasts."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import SecretStr

from mirrorbot.settings.document import YamlMapping
from mirrorbot.settings.model import DESTINATION_KEYS, Digest
from mirrorbot.settings.repositories import absolute, relative_to, without_credentials
from mirrorbot.settings.secrets import UnsetSecret
from mirrorbot.settings.variables import VARIABLE


def contradictions(digest: Digest) -> Iterator[str]:
    chosen = digest.destination_keys
    if not chosen and not digest.unset_variables:
        yield f"missing key: a digest needs one of {', '.join(DESTINATION_KEYS)}"
    if len(chosen) > 1:
        yield f"a digest has one destination; start another with `- {chosen[1]}:`"
    for destination, needed in DESTINATION_KEYS.items():
        for key in needed:
            given = getattr(digest, key) is not None
            if destination in chosen and not given:
                yield f"missing key `{key}`, which `{destination}` needs"
            if given and chosen and destination not in chosen:
                yield f"`{key}` has no use without `{destination}`; remove it"
    for key in chosen:
        if _is_secret_but_no_url(getattr(digest, key)):
            yield f"`{key}` must be a URL that starts with https://"
    if not digest.sections:
        yield "`sections` is empty, so nothing would be posted; remove it to carry everything"
    if not digest.unset_variables:
        yield from _repository_problems(digest)


def default_name(digest: Digest, written: YamlMapping) -> str:
    """Make a name from the destination as written, so a variable's value plays no part in it."""
    key = next(iter(digest.destination_keys), "job_summary")
    if key not in written or getattr(digest, key) is True:
        return key
    text = written[key].strip()
    if isinstance(getattr(digest, key), SecretStr):
        variable = VARIABLE.fullmatch(text)
        text = variable["name"] if variable else sha256(text.encode()).hexdigest()[:12]
    if digest.repository:
        repository = without_credentials(written["repository"].strip())
        text = ":".join(filter(None, [repository, digest.branch, text]))
    return f"{key}:{text}"


def paths_from(folder: Path, digest: Digest) -> dict[str, Any]:
    """The update that makes the destination's paths on this machine absolute."""
    if digest.repository:
        return {"repository": relative_to(folder, digest.repository)}
    if digest.markdown_folder:
        return {"markdown_folder": absolute(folder, digest.markdown_folder)}
    if digest.markdown and digest.markdown != "-":
        return {"markdown": str(absolute(folder, digest.markdown))}
    return {}


def _repository_problems(digest: Digest) -> Iterator[str]:
    if not digest.repository:
        if digest.branch:
            yield "`branch` has no use without `repository`; remove it"
    elif not digest.markdown:
        yield "`repository` has no use without `markdown`; remove it"
    elif not _is_inside_a_repository(digest.markdown):
        yield "with `repository`, `markdown` must be a file's path in it, such as docs/UPSTREAM.md"


def _is_inside_a_repository(path: str) -> bool:
    parts = {part.lower() for part in PurePosixPath(path).parts}
    return bool(parts) and path != "-" and path[-1] != "/" and parts.isdisjoint({"/", "..", ".git"})


def _is_secret_but_no_url(value: object) -> bool:
    if not isinstance(value, SecretStr) or isinstance(value, UnsetSecret):
        return False
    return not value.get_secret_value().startswith(("https://", "http://"))
