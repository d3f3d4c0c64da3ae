"""The servers that mirrorbot knows, and which of them a repository is on. Imports nothing heavy."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from mirrorbot.errors import UsageError
from mirrorbot.git.remote import Remote
from mirrorbot.redaction import TOKEN_USER, basic_credentials, remember_secret
from mirrorbot.settings.addresses import (
    PUBLIC_GITHUB,
    Address,
    base_url,
    github_urls,
    is_short_name,
    parse_address,
    parse_url,
)
from mirrorbot.settings.repositories import without_credentials

SiteKind = Literal["github", "gitea", "forgejo", "git"]


@dataclass(frozen=True)
class Site:
    kind: SiteKind
    url: str
    api_url: str
    token: Callable[[], str] | None = field(default=None, repr=False)
    """Asked only when this site is used, since its variable may be unset."""
    token_source: str = "this host's `token` under `hosts` in the config"
    """Where a person puts the token, for messages."""

    def path_of(self, address: Address) -> str | None:
        """The address's path below this site, or None if it is somewhere else."""
        own = parse_url(self.url)
        if address.scheme == "ssh" and address.host == own.host:
            # The same machine may serve other repositories from its own file system.
            path = address.path.strip("/")
            return path if is_short_name(path) else None
        if (address.scheme, address.host, address.port) != (own.scheme, own.host, own.port):
            return None
        if not address.path.startswith(f"{own.path}/") or ".." in address.path.split("/"):
            return None
        return address.path.removeprefix(own.path).strip("/")

    def address_of(self, full_name: str) -> str:
        """The shortest way to write one of this site's repositories."""
        if self.url == github_urls()[0] and not os.path.exists(full_name):
            return full_name
        return f"{self.url}/{full_name}.git"


@dataclass(frozen=True)
class Location:
    address: Address
    site: Site | None = None
    full_name: str | None = None
    """`owner/name`, on a forge."""
    token: str | None = field(default=None, repr=False)

    @property
    def name(self) -> str:
        return self.address.short_name or without_credentials(self.address.url)

    @property
    def web_url(self) -> str | None:
        return f"{self.site.url}/{self.full_name}" if self.site and self.full_name else None

    @property
    def token_supplier(self) -> Callable[[], str] | None:
        token = self.token
        return (lambda: token) if token else None

    @property
    def remote(self) -> Remote:
        if not self.address.is_http:
            return Remote(self.address.url)
        url = f"{self.web_url}.git" if self.web_url else self.address.url
        if not self.token:
            return Remote(url if self.address.user is None else self.address.url)
        user = self.address.user or TOKEN_USER
        remember_secret(basic_credentials(user, self.token))
        return Remote(url, self.token_supplier, user)


def find_location(
    repository: str,
    token: str | None = None,
    sites: Iterable[Site] | None = None,
    *,
    folders_win: bool = True,
) -> Location:
    """Where a repository is, with the one token that may go there."""
    address = parse_address(repository, folders_win=folders_win)
    token = _checked(token) or address.password
    for site in environment_sites() if sites is None else sites:
        if (path := site.path_of(address)) is None:
            continue
        full_name = None if site.kind == "git" else path.removesuffix(".git")
        if full_name is not None and not is_short_name(full_name):
            raise UsageError(f"{address.url} is not a repository. Write {site.url}/OWNER/NAME.")
        if token:
            site = replace(site, token_source="the token given for this repository")
        elif site.token:
            token = _checked(site.token())
        return Location(address, site, full_name, token)
    return Location(address, token=token)


def make_site(kind: SiteKind, url: str, api_url: str | None = None) -> Site:
    url = base_url(url)
    return Site(kind, url, base_url(api_url or _usual_api_url(kind, url)))


def environment_sites() -> list[Site]:
    sites = [_with_variable(make_site("github", *github_urls()), "GITHUB_TOKEN", "GH_TOKEN")]
    if url := os.environ.get("GITEA_URL"):
        sites.append(_with_variable(make_site("gitea", url), "GITEA_TOKEN"))
    # Beside an Enterprise Server, github.com gets links but never that server's token.
    return [*sites, make_site("github", PUBLIC_GITHUB)]


def _with_variable(site: Site, *names: str) -> Site:
    name = next((name for name in names if os.environ.get(name, "").strip()), None)
    if name is None:
        return replace(site, token_source=" or ".join(names))
    token = os.environ[name].strip()
    remember_secret(token)
    return replace(site, token=lambda: token, token_source=name)


def _usual_api_url(kind: SiteKind, url: str) -> str:
    if kind != "github":
        return f"{url}/api/v1"
    if url == PUBLIC_GITHUB or url.endswith(".ghe.com"):
        return url.replace("://", "://api.", 1)
    return f"{url}/api/v3"


def _checked(token: str | None) -> str | None:
    if not (token := (token or "").strip()):
        return None
    remember_secret(token)
    if not (token.isascii() and token.isprintable()):
        raise UsageError("A token holds a line break or a character beyond ASCII. Copy it again.")
    return token
