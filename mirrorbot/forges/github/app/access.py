"""Reaches repositories as the App, and decides whose credentials each mirror gets.

A fork's own config can name any upstream, so only a repository that the operator wrote down is
ever reached with the operator's tokens, SSH keys or credential helpers.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.forges.access import TokenAccess
from mirrorbot.forges.github.api import GitHubApi
from mirrorbot.forges.github.app.budget import Budget
from mirrorbot.forges.github.app.installations import GitHubApp, Installation
from mirrorbot.forges.github.forge import GitHubForge
from mirrorbot.forges.protocol import Access, Endpoint
from mirrorbot.forges.sites import Location, find_location
from mirrorbot.git.remote import Remote
from mirrorbot.settings.addresses import is_short_name
from mirrorbot.settings.model import Config, Mirror


class AppAccess:
    """Reaches what the operator wrote down. `for_fork` narrows it to one installation."""

    def __init__(self, config: Config, app: GitHubApp, typed: Collection[str] = ()) -> None:
        self.app = app
        self._config, self._typed = config, typed
        self._tokens = TokenAccess(config, app.ledger)
        self._patterns = [mirror for mirror in config.mirrors if mirror.is_pattern]
        self._named: dict[str | None, list[Mirror]] = {name: [] for name in typed}
        for mirror in config.mirrors:
            self._named.setdefault(mirror.fork, []).append(mirror)
        self._folders = {name for name in typed if os.path.exists(name)}

    def name_on_github(self, repository: str | None) -> str | None:
        """Return `owner/name`, if the App's GitHub is meant and the App's token can go there."""
        if not repository or repository in self._folders:
            return None
        if is_short_name(repository):
            return repository.removesuffix(".git")
        try:
            location = find_location(repository, None, [self.app.site], folders_win=False)
        except UsageError:
            return None  # The mirror's own run reports it.
        is_reachable = location.address.is_http and not location.address.password
        return location.full_name if is_reachable else None

    def installation_for(self, repository: str | None) -> Installation | None:
        name = self.name_on_github(repository)
        return self.app.installation_on(name.partition("/")[0]) if name else None

    def for_fork(self, fork: str | None) -> Access:
        if fork and (installation := self.installation_for(fork)):
            name = self.name_on_github(fork) or fork
            rules = self._named.get(fork) or [each for each in self._patterns if each.covers(name)]
            written = {rule.upstream for rule in (*rules, self._config.defaults) if rule.upstream}
            return _InstallationAccess(
                installation, self._tokens, written.union(self._typed), self._folders
            )
        if fork and not (fork in self._named and self._has_own_way_to(fork)):
            raise MirrorbotError(f"The App is not installed on {fork}; install it there.")
        return self

    def locate(self, repository: str, token: str | None = None) -> Endpoint:
        endpoint = self._tokens.locate(repository, token)
        # A public upstream can be read even while the App is in trouble.
        with suppress(MirrorbotError):
            installation = None if endpoint.remote.token else self.installation_for(repository)
            if installation and installation.is_working:
                return _InstallationAccess(installation, self._tokens).locate(repository)
        return endpoint

    def cache_scope(self, fork: Endpoint | None, upstream: Endpoint) -> str:
        return self._tokens.cache_scope(fork, upstream)

    def _has_own_way_to(self, fork: str) -> bool:
        rules = [self._config.defaults, *self._named[fork]]
        if not self.name_on_github(fork) or any(rule.fork_token is not None for rule in rules):
            return True
        return self._tokens.locate(fork).remote.token is not None


class _InstallationAccess:
    def __init__(
        self,
        installation: Installation,
        operator: TokenAccess,
        written: Collection[str] = (),
        folders: Collection[str] = (),
    ) -> None:
        """Reach as one installation. `written` is what the operator named, `folders` among it."""
        self._folders = folders
        self._installation = installation
        self._operator = operator
        self._written = written
        self._vouched_for: set[str] = set()

    def for_fork(self, fork: str | None) -> Access:
        return self

    def locate(self, repository: str, token: str | None = None) -> Endpoint:
        site, is_folder = self._installation.api.site, repository in self._folders
        location = find_location(repository, token, [site], folders_win=is_folder)
        is_on_github = location.full_name and location.address.is_http
        if repository in self._written and (location.token or not is_on_github):
            endpoint = self._operator.locate(repository, token)
        elif is_on_github:
            endpoint = _on_github(location, self._installation)
        elif location.address.is_http:
            remote = replace(location.remote, sealed=True)
            endpoint = Endpoint(location.name, location.address.owner, remote)
        else:
            raise MirrorbotError(f"Only the operator's own config may name {location.name}.")
        if repository in self._written:
            self._vouched_for.add(endpoint.name)
        return endpoint

    def cache_scope(self, fork: Endpoint | None, upstream: Endpoint) -> str:
        """Say who may share the cache. Asks each time: a repository may just have gone private."""
        own = fork.forge.describe() if fork and fork.forge else None
        if not upstream.remote.sealed:
            is_private = True
        elif upstream.forge is None:
            is_private = upstream.remote.token is not None
        else:
            theirs = upstream.forge.describe()
            is_private = theirs.private
            is_related = own and own.network == theirs.network
            if is_private and not is_related and upstream.name not in self._vouched_for:
                # Otherwise whoever can edit one fork could copy out all that the App can read.
                raise MirrorbotError(
                    f"{upstream.name} is private and outside the fork's network, so only the "
                    "operator's own config may name it as upstream."
                )
        is_shared = own and not own.private and not is_private
        return "public" if is_shared else f"installation {self._installation.id}"


def _on_github(location: Location, installation: Installation) -> Endpoint:
    assert location.site
    assert location.full_name
    own_token, app, api = location.token_supplier, installation.app, installation.api
    if location.token:
        budget = Budget.of_token(app.ledger, location.token, location.site.token_source)
        api = GitHubApi(location.site, own_token, timeout=app.timeout, budget=budget)
    return Endpoint(
        name=location.name,
        owner=location.address.owner,
        remote=Remote(f"{location.web_url}.git", own_token or installation.token, sealed=True),
        web_url=location.web_url,
        forge=GitHubForge(api, location.full_name),
    )
