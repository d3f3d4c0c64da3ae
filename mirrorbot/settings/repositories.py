"""Compares and rewrites repositories as a config has them, where any text may still stand."""

import os
import re
from pathlib import Path

from mirrorbot.errors import UsageError
from mirrorbot.redaction import SHORTEST_TOKEN, without_known_secrets
from mirrorbot.settings.addresses import (
    PUBLIC_GITHUB,
    Address,
    github_urls,
    is_remote,
    is_short_name,
    parse_remote,
)

_PATTERN = re.compile(r"(?=.*[*?])[\w*?-]+/[\w.*?-]+", re.ASCII)
_WEB_CREDENTIALS = re.compile(r"^(https?://)[^/]*@", re.IGNORECASE)
_PASSWORD = re.compile(r"(://[^/:@]*):[^/]*@")
_PUBLIC_GITHUB_SERVERS = (("https", "github.com", 443), ("ssh", "github.com", 22))


def is_pattern(repository: str) -> bool:
    """Whether it stands for many forks, as `acme/*` does."""
    return bool(_PATTERN.fullmatch(repository))


def without_credentials(repository: str) -> str:
    """The repository as it may be shown and stored. The text need not be a valid address."""
    if not is_remote(repository):
        return repository
    return without_known_secrets(_without_login(repository), SHORTEST_TOKEN)


def _without_login(repository: str) -> str:
    if "://" not in repository:
        return repository
    return _PASSWORD.sub(r"\1@", _WEB_CREDENTIALS.sub(r"\1", repository)).partition("?")[0]


def identity(repository: str) -> str:
    """A key that is equal for the usual spellings of one repository."""
    if repository.startswith(("/", ".")):
        return os.path.normpath(repository)
    spelling = _without_login(repository)
    if name := _name_on_public_github(spelling):
        spelling = shortened(f"{PUBLIC_GITHUB}/{name}")
    return spelling.rstrip("/").removesuffix(".git").casefold()


def shortened(repository: str) -> str:
    """`owner/name` for a URL on github.com, unless that would mean an Enterprise Server."""
    name = _name_on_public_github(repository)
    return name if name and github_urls()[0] == PUBLIC_GITHUB else repository


def relative_to(folder: Path, repository: str) -> str:
    """Make a local path absolute, and leave any other repository as it is."""
    # What is left of an unset variable could have been any kind of repository.
    if is_remote(repository) or is_pattern(repository) or repository.startswith("${"):
        return repository
    if is_short_name(repository) and not repository.endswith(".git"):
        return repository
    path = absolute(folder, repository)
    return repository if is_short_name(repository) and not os.path.isdir(path) else str(path)


def absolute(folder: Path, path: str | Path) -> Path:
    return Path(os.path.normpath(folder / os.path.expanduser(path)))


def owner_of(repository: str) -> str | None:
    """The repository's owner in lower case; None for a local path."""
    parts = _hosted(repository)
    return parts[1].casefold() if parts else None


def sibling(repository: str, owner: str | None, name: str | None) -> str | None:
    """Another repository on the same host; None for a local path."""
    parts = _hosted(repository)
    return f"{parts[0]}{owner or parts[1]}/{name or parts[2]}" if parts else None


def _hosted(repository: str) -> tuple[str, str, str] | None:
    """What stands before `owner/name`, the owner and the name."""
    text = _without_login(repository).rstrip("/")
    address = _on_a_server(text)
    if address and "://" in text:
        path = "/".join(address.path.split("/")[-2:])  # A forge may be served below a path.
    else:
        path = address.path if address else text
    if not re.fullmatch(r"\w[\w.-]*/[^/]+", path):
        return None
    owner, name = text.replace(":", "/").split("/")[-2:]
    return text.removesuffix(f"{owner}/{name}"), owner, name


def _name_on_public_github(repository: str) -> str | None:
    """`owner/name` for a URL on github.com, unless it holds a credential that would be lost."""
    address = _on_a_server(repository)
    if not address or (address.scheme, address.host, address.port) not in _PUBLIC_GITHUB_SERVERS:
        return None
    name = address.path.strip("/").removesuffix(".git")
    has_credentials = address.is_http and (address.user or address.password)
    return name if is_short_name(name) and not has_credentials else None


def _on_a_server(repository: str) -> Address | None:
    try:
        address = parse_remote(repository)
    except UsageError:
        return None
    return None if address.scheme == "file" else address
