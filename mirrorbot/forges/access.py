"""Chooses how repositories are reached, and reaches them with tokens if there is no App."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from mirrorbot.forges.protocol import Access, Endpoint, Forge
from mirrorbot.forges.sites import Location, Site, environment_sites, find_location, make_site
from mirrorbot.home import Home
from mirrorbot.settings.model import Config, Host
from mirrorbot.settings.secrets import reveal

if TYPE_CHECKING:
    from mirrorbot.forges.github.app.budget import Ledger


def access_for(
    config: Config, ledger: "Ledger | None" = None, typed: Collection[str] = ()
) -> Access:
    """Choose the App or tokens. `typed` holds the repositories named on the command line."""
    if config.app is None:
        return TokenAccess(config, ledger)
    from mirrorbot.forges.github.app.access import AppAccess
    from mirrorbot.forges.github.app.budget import MemoryLedger
    from mirrorbot.forges.github.app.installations import GitHubApp

    timeout, home = config.timeout.total_seconds(), Home.from_environment()
    app = GitHubApp(config.app, ledger or MemoryLedger(), timeout=timeout, home=home)
    return AppAccess(config, app, typed)


class TokenAccess:
    def __init__(self, config: Config, ledger: "Ledger | None" = None) -> None:
        self._ledger = ledger
        self._timeout = config.timeout.total_seconds()
        from_environment = environment_sites()
        configured = [_configured_site(host, from_environment) for host in config.hosts]
        # Of two sites on one server, the one with the longer path is meant.
        self._sites = sorted(configured + from_environment, key=lambda site: -len(site.url))
        # A config's paths are absolute by now, so its `owner/name` is never a folder here.
        self._configured = {name for each in config.mirrors for name in (each.fork, each.upstream)}

    def for_fork(self, fork: str | None) -> "TokenAccess":
        return self

    def locate(self, repository: str, token: str | None = None) -> Endpoint:
        folders_win = repository not in self._configured
        location = find_location(repository, token, self._sites, folders_win=folders_win)
        return Endpoint(
            name=location.name,
            owner=location.address.owner,
            remote=location.remote,
            web_url=location.web_url,
            forge=self._forge(location),
        )

    def cache_scope(self, fork: Endpoint | None, upstream: Endpoint) -> str:
        """Let all mirrors of an upstream share its cache, since every token is one operator's."""
        return ""

    def _forge(self, location: Location) -> Forge | None:
        site, name, token = location.site, location.full_name, location.token_supplier
        if not site or not name or not (token or location.address.short_name):
            return None
        if site.kind == "github":
            from mirrorbot.forges.github.api import GitHubApi
            from mirrorbot.forges.github.app.budget import Budget, MemoryLedger
            from mirrorbot.forges.github.forge import GitHubForge

            ledger = self._ledger = self._ledger or MemoryLedger()
            secret = location.token
            budget = Budget.of_token(ledger, secret, site.token_source) if secret else None
            return GitHubForge(GitHubApi(site, token, timeout=self._timeout, budget=budget), name)

        from mirrorbot.forges.gitea.api import GiteaApi
        from mirrorbot.forges.gitea.forge import GiteaForge

        return GiteaForge(GiteaApi(site, token, timeout=self._timeout), name)


def _configured_site(host: Host, from_environment: list[Site]) -> Site:
    site = make_site(host.kind, host.url, host.api_url)
    if (secret := host.token) is not None:
        return replace(site, token=lambda: reveal(secret))
    same = next((other for other in from_environment if other.url == site.url), site)
    return replace(site, token=same.token, token_source=same.token_source)
