"""The ways to write a repository: `owner/name`, a git URL or a local path."""

import os
import re
from pathlib import Path

_SHORT_NAME = re.compile(r"[A-Za-z0-9][\w-]*/(?!\.\.?$)[\w.-]+", re.ASCII)
_PATTERN = re.compile(r"(?=.*[*?])[\w*?-]+/[\w.*?-]+", re.ASCII)
_REMOTE = re.compile(r"[^/]+:")
_HOSTED = re.compile(
    r"(?P<host>|(?!file:)[^/]+:(?://.+/|(?!/)))(?P<owner>\w[\w.-]*)/(?P<name>[^/]+)"
)
_GITHUB = re.compile(r"^(https://|ssh://git@|git@)github\.com[:/]", re.IGNORECASE)
_PUBLIC_SERVER = re.compile(r"https://(api\.)?github\.com/?", re.IGNORECASE)
_WEB_CREDENTIALS = re.compile(r"^(https?://)[^/]*@", re.IGNORECASE)
_PASSWORD = re.compile(r"(://[^/:@]*):[^/]*@")


def is_short_name(repository: str) -> bool:
    return bool(_SHORT_NAME.fullmatch(repository))


def is_pattern(repository: str) -> bool:
    """Whether it stands for many forks, as `acme/*` does."""
    return bool(_PATTERN.fullmatch(repository))


def without_credentials(repository: str) -> str:
    if "://" not in repository:
        return repository
    return _PASSWORD.sub(r"\1@", _WEB_CREDENTIALS.sub(r"\1", repository)).partition("?")[0]


def identity(repository: str) -> str:
    """Equal for the usual spellings of one repository."""
    if repository.startswith(("/", ".")):
        return os.path.normpath(repository)
    spelling = _GITHUB.sub("https://github.com/", shortened(without_credentials(repository)))
    return spelling.rstrip("/").removesuffix(".git").casefold()


def shortened(repository: str) -> str:
    """`owner/name` for a URL on github.com, unless that would mean an Enterprise Server."""
    if not _GITHUB.match(repository) or _is_beside_another_github():
        return repository
    name = _GITHUB.sub("", repository).rstrip("/").removesuffix(".git")
    return name if is_short_name(name) else repository


def _is_beside_another_github() -> bool:
    url = os.environ.get("GITHUB_SERVER_URL") or os.environ.get("GITHUB_API_URL")
    return bool(url and not _PUBLIC_SERVER.fullmatch(url.strip()))


def relative_to(folder: Path, repository: str) -> str:
    """Make a local path absolute, and leave any other repository as it is."""
    # What is left of an unset variable could have been any kind of repository.
    if _REMOTE.match(repository) or is_pattern(repository) or repository.startswith("${"):
        return repository
    if is_short_name(repository) and not repository.endswith(".git"):
        return repository
    path = absolute(folder, repository)
    return repository if is_short_name(repository) and not os.path.isdir(path) else str(path)


def absolute(folder: Path, path: str | Path) -> Path:
    return Path(os.path.normpath(folder / os.path.expanduser(path)))


def owner_of(repository: str) -> str | None:
    """In lower case; None for a local path."""
    hosted = _hosted(repository)
    return hosted["owner"].casefold() if hosted else None


def sibling(repository: str, owner: str | None, name: str | None) -> str | None:
    """Another repository on the same host; None for a local path."""
    hosted = _hosted(repository)
    if not hosted:
        return None
    return f"{hosted['host']}{owner or hosted['owner']}/{name or hosted['name']}"


def _hosted(repository: str) -> re.Match[str] | None:
    return _HOSTED.fullmatch(without_credentials(repository).rstrip("/"))
