"""Registers the App through GitHub's manifest flow."""

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlsplit

from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.forges.github.api import GitHubApi
from mirrorbot.forges.github.app.installations import app_site
from mirrorbot.forges.reply import Json

PERMISSIONS = {
    "metadata": "read",
    "contents": "write",
    "pull_requests": "write",
    "workflows": "write",
    "checks": "read",
    "statuses": "read",
}
# `installation` and `installation_repositories` come unasked; an account's renaming does not.
EVENTS = (
    "push",
    "pull_request",
    "pull_request_review",
    "check_suite",
    "status",
    "repository",
    "installation_target",
)


@dataclass(frozen=True)
class NewApp:
    id: int
    name: str
    url: str
    private_key: str = field(repr=False)
    webhook_secret: str | None = field(repr=False)


@dataclass(frozen=True)
class Registration:
    organisation: str | None = None
    name: str | None = None
    webhook_url: str | None = None
    public: bool = False

    def __post_init__(self) -> None:
        if self.organisation and not re.fullmatch(r"[\w-]+", self.organisation, re.ASCII):
            raise UsageError("--org takes the organisation's name alone, such as acme.")
        if self.webhook_url and not re.match(r"https?://[^/\s]+", self.webhook_url):
            raise UsageError("--webhook-url must look like https://bot.example.com/webhook.")

    def form_url(self, state: str) -> str:
        owner = f"/organizations/{self.organisation}" if self.organisation else ""
        return f"{app_site().url}{owner}/settings/apps/new?state={state}"

    def manifest(self, redirect_url: str) -> dict[str, Any]:
        manifest: dict[str, Any] = {
            # A name is unique across GitHub.
            "name": self.name or "-".join(filter(None, (self.organisation, "mirrorbot"))),
            "description": "Keeps forks in step with upstream and tells people what arrived.",
            "url": f"{app_site().url}/{self.organisation or ''}",
            "redirect_url": redirect_url,
            "public": self.public,
            "default_permissions": PERMISSIONS,
        }
        if url := self.webhook_url:
            url = url if urlsplit(url).path.strip("/") else f"{url.rstrip('/')}/webhook"
            manifest |= {"hook_attributes": {"url": url}, "default_events": EVENTS}
        return manifest

    def finish(self, code: str) -> NewApp:
        data = _Converter(app_site(), None).convert(code)
        return NewApp(
            data["id"], data["name"], data["html_url"], data["pem"], data["webhook_secret"]
        )


class _Converter(GitHubApi):
    def convert(self, code: str) -> Json:
        """Trade the code for the App's key, with no token. No message may show the code."""
        path = f"/app-manifests/{quote(code, safe='')}/conversions"
        reply = self._exchange("POST", path, None, "the new App")
        if not reply.ok:
            raise MirrorbotError(
                f"GitHub did not hand over the new App: {reply.complaint}. If its settings list "
                "the App all the same, make a key there; otherwise run this again."
            )
        return reply.data
