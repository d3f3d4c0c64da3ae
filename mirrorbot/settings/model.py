"""The frozen settings that every config format is read into.

The docstring of each field is its description in the JSON Schema.
"""

from datetime import timedelta
from enum import StrEnum
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from mirrorbot.settings.repositories import is_pattern, without_credentials
from mirrorbot.settings.secrets import UnsetSecret, UnsetVariable
from mirrorbot.settings.values import (
    BranchMappings,
    BranchName,
    Command,
    Duration,
    Environment,
    FilePath,
    Many,
    PathGlob,
    People,
    Period,
    Person,
    RefGlobs,
    ReleaseBranch,
    Repositories,
    Repository,
    ScheduleText,
    Secret,
    SigningKey,
    SlackId,
    Target,
    Text,
    WebAddress,
    ZoneName,
    is_off,
    one_of,
)

HostKind = Literal["github", "gitea", "forgejo", "git"]
Take = Literal["fork", "upstream", "union"]
Proposal = Literal["merged", "upstream"]
Resolutions = Literal["off", "propose", "land-sure", "land-checked"]
DigestSection = Literal["alerts", "merged", "watched", "proposed"]
Length = Literal["short", "full"]
Origin = Literal["operator", "repository", "pull.yml"]
READ_ONLY: dict[str, Any] = {"readOnly": True}
_NOT_IN_FILES = Field(json_schema_extra=READ_ONLY)


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _allow_blank_section(cls, value: Any) -> Any:
        return {} if value in ("", None) else value


class ConfigEntry(Settings):
    """A part of the config that can fail by itself while the rest runs."""

    unset_variables: Annotated[tuple[str, ...], _NOT_IN_FILES] = ()

    def require_variables(self) -> None:
        """Raise if a variable that these settings need is unset. Call it before acting on them."""
        if self.unset_variables:
            raise UnsetVariable(self.unset_variables)

    def missing_variables(self) -> UnsetVariable | None:
        """The error for this entry's unset variables, those of its secrets included, if any."""
        secrets = (value for value in vars(self).values() if isinstance(value, UnsetSecret))
        names = [*self.unset_variables, *(name for secret in secrets for name in secret.names)]
        return UnsetVariable(names) if names else None


class Method(StrEnum):
    AUTO = "auto"
    NONE = "none"
    MERGE = "merge"
    SQUASH = "squash"
    REBASE = "rebase"
    REPLAY = "replay"
    HARDRESET = "hardreset"


class AreaRule(Settings):
    paths: Many[PathGlob] = ()
    """Globs of the paths that belong to this area."""
    tags: Many[Text] = ()
    """Tags in commit titles that mean this area: `XLA` for `[XLA]`."""

    @model_validator(mode="before")
    @classmethod
    def _allow_bare_paths(cls, value: Any) -> Any:
        return {"paths": value} if isinstance(value, str | list) else value


class ChangelogSettings(Settings):
    origin_labels: Many[Text] | None = None
    """Labels in commit messages that hold an origin id, in place of the built-in ones."""
    areas: Annotated[dict[Text, AreaRule], BeforeValidator(lambda areas: areas or {})] = {}
    """Your own areas, by name."""
    mute: Many[Text] = ()
    """Areas to fold away."""
    watch_paths: Many[PathGlob] = ()
    """Changes to these paths are highlighted."""
    watch_words: Many[Text] = ()
    """Changes that mention these words are highlighted."""
    paths: Many[PathGlob] = ()
    """Only changes that touch these paths are told."""


class ResolverRule(Settings):
    paths: Many[PathGlob]
    """Globs of the conflicted files that it is for."""
    take: Annotated[Take, one_of(get_args(Take))] | None = None
    """The side to take; `union` takes both."""
    run: Command | None = None
    """A shell command that resolves them, in a checkout of the merge."""

    @model_validator(mode="after")
    def _require_one_way(self) -> "ResolverRule":
        if not self.paths:
            raise ValueError("needs `paths` in each rule, such as `paths: go.sum`")
        if (self.take is None) == (self.run is None):
            raise ValueError("needs either `take` or `run` in each rule")
        return self


class Sandbox(Settings):
    timeout: Period = timedelta(hours=1)
    """How long a command may run."""
    network: bool = False
    """Let commands reach the network."""
    readable: Many[FilePath] = ()
    """Folders that commands may also read."""
    writable: Many[FilePath] = ()
    """Folders that commands may also write to."""
    env: Environment = {}
    """Environment variables for commands."""


def _sandbox_or_off(value: Any) -> Any:
    """Read `off` or a sandbox. As a union, pydantic would report each mistake twice."""
    if is_off(value):
        return "off"
    if value and isinstance(value, str | list):
        raise ValueError("must be `off`, or have settings such as `timeout: 2h` indented below it")
    return Sandbox.model_validate(value)


class Releases(Settings):
    tags: RefGlobs
    """Globs of upstream's release tags."""
    branch: ReleaseBranch
    """The name of each release's branch, with `{tag}` in it."""


class Owner(Settings):
    paths: Many[PathGlob]
    """Globs of the paths that they look after."""
    reviewers: People = ()
    """Who is asked to review when those paths are in trouble."""
    mention: Many[SlackId] = ()
    """Slack's ids of the users or groups to mention then."""


class Mirror(ConfigEntry):
    name: Text = ""
    """Identifies the mirror in status and digests. By default, the fork as written."""
    fork: Repositories | None = None
    """`owner/name`, a git URL, a path, or a pattern such as `acme/*`. Omit it to only watch."""
    exclude: Many[Text] = ()
    """Forks that the pattern leaves out, as names or patterns."""
    upstream: Repository | None = None
    """Where commits come from. By default, the fork's parent."""
    branch: BranchName | None = None
    """The fork's branch. By default, its default branch."""
    upstream_branch: BranchName | None = None
    """Upstream's branch. By default, its default branch."""
    branches: BranchMappings = ()
    """Upstream branch globs, each `GLOB`, `GLOB:FORK_NAME` where `*` carries over, or `!GLOB`."""
    tags: RefGlobs = ()
    """Globs of the tags to copy; `!GLOB` leaves some out."""
    to: Target = None
    """Stop at a revision, a date, `last-clean`, or the newest match of a list of tag globs."""
    method: Annotated[Method, one_of(Method)] = Method.AUTO
    """What becomes of the proposal."""
    keep: Many[PathGlob] = ()
    """Globs of the paths where the fork's own version stays."""
    proposal: Annotated[Proposal, one_of(get_args(Proposal))] = "merged"
    """Propose the finished merge, or upstream's own commit."""
    committer: Person | None = None
    """Who makes the bot's commits: `Name <address>`."""
    signoff: bool = False
    """Add a Signed-off-by trailer to the bot's commits."""
    signing_key: SigningKey | None = None
    """Sign the bot's commits with this SSH key file or GPG key."""
    wait_limit: Period = timedelta(hours=24)
    """How long checks or a merge queue may take before the mirror is held."""
    resolutions: Annotated[
        Resolutions,
        one_of(get_args(Resolutions)),
        BeforeValidator(lambda value: "off" if is_off(value) else value),
    ] = "propose"
    """Whether conflicts are resolved, and which resolutions land without a person."""
    resolvers: Many[ResolverRule] = ()
    """Your own rules for conflicted files. The first that matches is used."""
    verify: Command | None = None
    """A shell command that must pass in a checkout of the proposal before it lands."""
    sandbox: Annotated[Sandbox | Literal["off"], BeforeValidator(_sandbox_or_off)] = Field(
        default_factory=Sandbox
    )
    """What `run` and `verify` may reach, or `off`."""
    bisect: bool = False
    """When checks fail, land what passes and name the first upstream commit that does not."""
    releases: Releases | None = None
    """Make a branch for each new upstream tag, with the previous one's patches."""
    prune: bool = False
    """Back up and delete a copied branch that upstream has deleted."""
    owners: tuple[Owner, ...] = ()
    """Who looks after which paths."""
    pull_request: bool = True
    """Open a pull request where the fork has a forge."""
    labels: Many[Text] = ()
    """Labels for the pull request."""
    conflict_label: Text | None = None
    """A label for the pull request while it conflicts."""
    hold_label: Text = "mirrorbot:hold"
    """Put this label on the pull request to pause the mirror."""
    assignees: People = ()
    """Who the pull request is assigned to."""
    reviewers: People = ()
    """Who is asked to review: user names, and teams as `org/team`."""
    conflict_reviewers: People = ()
    """Who is also asked when there is a conflict."""
    draft: bool = False
    """Open the pull request as a draft."""
    lock: bool = False
    """Lock the pull request's conversation."""
    merge_unstable: bool = False
    """Land even when checks that are not required have not passed."""
    check_grace: Duration = timedelta(minutes=10)
    """How long to wait for checks to appear."""
    follow_rewrites: bool = False
    """Follow upstream's rewritten history, if the fork has only ever been a copy."""
    blobless: bool = False
    """Fetch file contents only when they are needed."""
    fork_token: Secret | None = None
    """The token for the fork, in place of its host's."""
    upstream_token: Secret | None = None
    """The token for upstream, in place of its host's."""
    schedule: ScheduleText = "1h"
    """When `serve` syncs it: an interval or a crontab line."""
    timezone: ZoneName = "UTC"
    """The time zone of a crontab line."""
    stale_after: Period = timedelta(days=3)
    """How long it may go without a success before digests call it stale."""
    changelog: ChangelogSettings = Field(default_factory=ChangelogSettings)
    """Changelog settings for this mirror, over the top-level ones."""
    origin: Annotated[Origin, _NOT_IN_FILES] = "operator"
    inherited: Annotated[bool, _NOT_IN_FILES] = False
    """The rule came with upstream's files, so the fork's owner never chose it."""
    warnings: Annotated[tuple[str, ...], _NOT_IN_FILES] = ()
    """Mistakes in its file that were passed over. Every run warns of them."""
    obstacle: Annotated[str | None, _NOT_IN_FILES] = None
    """Why it is held, while the other rules of its file run."""

    @property
    def is_pattern(self) -> bool:
        return is_pattern(self.fork or "")

    def covers(self, full_name: str) -> bool:
        """Whether `fork`, as a name or a pattern, takes in the repository `owner/name`."""
        name = full_name.casefold()
        return fnmatchcase(name, (self.fork or "").casefold()) and not any(
            fnmatchcase(name, glob.casefold() if "/" in glob else f"*/{glob.casefold()}")
            for glob in self.exclude
        )

    def is_called(self, glob: str) -> bool:
        """Whether an item of a digest's `mirrors` means this one, by name or by repository."""
        names = (self.name, without_credentials(self.fork or self.upstream or ""))
        return any(fnmatchcase(name.casefold(), glob.casefold()) for name in names)


DESTINATION_KEYS: dict[str, tuple[str, ...]] = {
    "markdown": (),
    "markdown_folder": (),
    "job_summary": (),
    "slack_webhook": (),
    "slack_channel": ("slack_token",),
    "webhook": ("webhook_secret",),
}
"""Each key of `Digest` that chooses a destination, with the keys that it needs."""


class Digest(ConfigEntry):
    name: Text = ""
    """Identifies what this destination has already been told. By default, made from it."""
    markdown: Text | None = None
    """A file, or `-` for standard output."""
    markdown_folder: FilePath | None = None
    """A folder of dated files."""
    job_summary: bool = False
    """Write to the GitHub Actions job summary."""
    slack_webhook: Secret | None = None
    """The URL of a Slack incoming webhook."""
    slack_channel: Text | None = None
    """A Slack channel to post in with `slack_token`."""
    slack_token: Secret | None = None
    """A Slack bot token."""
    slack_api_url: WebAddress = "https://slack.com/api"
    """Where Slack's API is."""
    webhook: Secret | None = None
    """A URL to post the digest to as JSON."""
    webhook_secret: Secret | None = None
    """The key that signs what is posted to `webhook`."""
    mirrors: Many[Text] = ()
    """The mirrors to cover, as names or patterns. By default, all."""
    areas: Many[Text] = ()
    """The areas to cover. By default, all."""
    template: FilePath | None = None
    """Your own template for this digest."""
    schedule: ScheduleText = "0 9 * * *"
    """When `serve` posts it: an interval or a crontab line."""
    timezone: ZoneName = "UTC"
    """The time zone of a crontab line."""
    after_sync: bool = False
    """Post after each sync."""
    sections: Many[Annotated[DigestSection, one_of(get_args(DigestSection))]] = get_args(
        DigestSection
    )
    """What it carries."""
    mention: Many[SlackId] = ()
    """Slack's ids of the users or groups to mention for alerts that have no owner."""
    remind_after: Period | None = timedelta(days=7)
    """How often lasting trouble is posted again; `null` for never."""
    length: Annotated[Length, one_of(get_args(Length))] = "short"
    """`full` lists every change."""
    repository: Repository | None = None
    """The repository that holds the `markdown` file."""
    branch: BranchName | None = None
    """Its branch. By default, its default branch."""

    @property
    def destination_keys(self) -> list[str]:
        """Those of DESTINATION_KEYS that are set: exactly one in a valid config."""
        return [key for key in DESTINATION_KEYS if getattr(self, key) not in (None, False)]

    @property
    def has_schedule(self) -> bool:
        """Whether it posts on a schedule. With `after_sync`, it does only if given one."""
        return not self.after_sync or "schedule" in self.model_fields_set

    def covers(self, mirror: Mirror) -> bool:
        return not self.mirrors or any(map(mirror.is_called, self.mirrors))


class Host(Settings):
    url: WebAddress
    """The address that its repositories' URLs start with."""
    kind: Annotated[HostKind, one_of(get_args(HostKind))]
    """What runs there; `git` is a server with no pull requests."""
    api_url: WebAddress | None = None
    """Where its API is, if not in the usual place."""
    token: Secret | None = None
    """The token for this host, which is sent nowhere else."""


class App(ConfigEntry):
    id: int
    """The GitHub App's number."""
    private_key_file: FilePath | None = None
    """The file that holds its private key."""
    private_key: Secret | None = None
    """The private key itself, in place of a file."""
    webhook_secret: Secret | None = None
    """The key that GitHub signs webhooks with."""
    allowed_hosts: Many[Text] = ()
    """Hosts, besides the App's own GitHub, that a repository's config may name."""


class Web(Settings):
    host: Text = "127.0.0.1"
    """The address that `serve` listens on."""
    port: Annotated[int, Field(ge=0, le=65535)] = 8080
    """The port that `serve` listens on."""
    token: Secret | None = None
    """Guards the status page; required beyond loopback and with webhooks."""
    url: WebAddress | None = None
    """Where readers reach the pages."""


class Retention(Settings):
    runs: Duration = timedelta(days=90)
    """How long the history of runs is kept."""
    backups: Duration = timedelta(days=90)
    """How long backup refs are kept."""
    caches: Duration = timedelta(days=30)
    """How long an unused cache is kept."""
    prune_only_copies: bool = False
    """Also prune a backup that holds the only copy of a commit."""


class Config(Settings):
    mirrors: tuple[Mirror, ...] = ()
    """What to keep in step, in the order in which it runs."""
    defaults: Mirror = Field(default_factory=Mirror)
    """What each mirror starts from."""
    changelog: ChangelogSettings = Field(default_factory=ChangelogSettings)
    """What each mirror's `changelog` starts from."""
    digests: tuple[Digest, ...] = ()
    """Where to tell people what arrived. Each has one destination."""
    hosts: tuple[Host, ...] = ()
    """Forges and git servers besides GitHub."""
    app: App | None = None
    """Run as a GitHub App."""
    web: Web = Field(default_factory=Web)
    """The status page and the webhook receiver."""
    retention: Retention = Field(default_factory=Retention)
    """What is pruned, and when."""
    templates: FilePath | None = None
    """A folder of templates that replace the built-in ones of the same name."""
    state_repository: Repository | None = None
    """The repository that keeps the digests' state, so that a run may start on a fresh disk."""
    timeout: Period = timedelta(seconds=60)
    """How long a remote may stay silent."""
    database_url: Secret | None = None
    """PostgreSQL, for several machines. By default, state is kept in SQLite."""
    broker_url: Secret | None = None
    """Redis, for several machines."""
    takeover_after: Period = timedelta(seconds=30)
    """How long one of several machines may be silent before another does its work."""
    file: Annotated[Path | None, _NOT_IN_FILES] = None
    """Where it was read from, which commands must not see."""


SECRET_KEYS = frozenset(
    key
    for section in (*Settings.__subclasses__(), *ConfigEntry.__subclasses__())
    for key, field in section.model_fields.items()
    if Secret in get_args(field.annotation)
)
"""The keys of type `Secret | None`, which are masked, and may be unset until they are used."""
