"""The frozen settings that every config format is read into."""

from datetime import timedelta
from enum import StrEnum
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, SecretStr


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Method(StrEnum):
    AUTO = "auto"
    NONE = "none"
    MERGE = "merge"
    SQUASH = "squash"
    REBASE = "rebase"
    REPLAY = "replay"
    HARDRESET = "hardreset"


class AreaRule(Settings):
    paths: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()


class ChangelogSettings(Settings):
    origin_labels: tuple[str, ...] | None = None
    areas: dict[str, AreaRule] = {}
    mute: tuple[str, ...] = ()
    watch_paths: tuple[str, ...] = ()
    watch_words: tuple[str, ...] = ()


class Mirror(Settings):
    name: str = ""
    """Defaults to the fork as written, or to the upstream of a watch-only mirror."""
    fork: str | None = None
    exclude: tuple[str, ...] = ()
    upstream: str | None = None
    branch: str | None = None
    upstream_branch: str | None = None
    branches: tuple[str, ...] = ()
    """Upstream branch globs, each `GLOB` or `GLOB:FORK_NAME` where `*` carries over."""
    tags: tuple[str, ...] = ()
    to: str | None = None
    """A revision, a date, a tag glob (its newest match) or `last-clean`."""
    method: Method = Method.AUTO
    keep: tuple[str, ...] = ()
    pull_request: bool = True
    labels: tuple[str, ...] = ()
    conflict_label: str | None = None
    hold_label: str = "mirrorbot:hold"
    assignees: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    """User names, and teams as `org/team`."""
    conflict_reviewers: tuple[str, ...] = ()
    draft: bool = False
    lock: bool = False
    merge_unstable: bool = False
    check_grace: timedelta = timedelta(minutes=10)
    follow_rewrites: bool = False
    blobless: bool = False
    fork_token: SecretStr | None = None
    upstream_token: SecretStr | None = None
    schedule: str = "1h"
    timezone: str = "UTC"
    stale_after: timedelta = timedelta(days=3)
    changelog: ChangelogSettings = ChangelogSettings()
    origin: Literal["operator", "repository", "pull.yml", "inherited pull.yml"] = "operator"
    """Who wrote this rule. Set by the readers; no file may set it."""


class Digest(Settings):
    name: str = ""
    """Identifies the destination's cursor; never holds a secret."""
    markdown: str | None = None
    """A file, or `-` for standard output."""
    markdown_folder: Path | None = None
    job_summary: bool = False
    slack_webhook: SecretStr | None = None
    slack_channel: str | None = None
    slack_token: SecretStr | None = None
    slack_api_url: str = "https://slack.com/api"
    webhook: SecretStr | None = None
    webhook_secret: SecretStr | None = None
    mirrors: tuple[str, ...] = ()
    areas: tuple[str, ...] = ()
    template: Path | None = None
    schedule: str = "0 9 * * *"
    timezone: str = "UTC"
    after_sync: bool = False


class Host(Settings):
    url: str
    kind: Literal["github", "gitea", "forgejo", "git"]
    api_url: str | None = None
    token: SecretStr | None = None


class App(Settings):
    id: int
    private_key_file: Path | None = None
    private_key: SecretStr | None = None
    webhook_secret: SecretStr | None = None
    allowed_hosts: tuple[str, ...] = ()
    """Hosts, besides the App's own GitHub, that a repository's config may name."""


class Web(Settings):
    host: str = "127.0.0.1"
    port: int = 8080
    token: SecretStr | None = None


class Retention(Settings):
    runs: timedelta = timedelta(days=90)
    backups: timedelta = timedelta(days=90)
    caches: timedelta = timedelta(days=30)
    prune_only_copies: bool = False


class Config(Settings):
    mirrors: tuple[Mirror, ...] = ()
    """With the file's `defaults` already applied."""
    defaults: Mirror = Mirror()
    changelog: ChangelogSettings = ChangelogSettings()
    """What each mirror's `changelog` starts from."""
    digests: tuple[Digest, ...] = ()
    hosts: tuple[Host, ...] = ()
    app: App | None = None
    web: Web = Web()
    retention: Retention = Retention()
    templates: Path | None = None
    timeout: timedelta = timedelta(seconds=60)
    """How long a remote may stay silent."""
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
