"""Reads, in batches, the refs and pull requests on which each mirror's sync would decide."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from mirrorbot.errors import MirrorbotError
from mirrorbot.forges.github.app.access import AppAccess
from mirrorbot.forges.github.app.inquiry import Inquiry
from mirrorbot.forges.github.app.questions import About, Basics, OpenPulls, Question, Refs, Tip
from mirrorbot.forges.protocol import Endpoint
from mirrorbot.git.listing import HEADS, TAGS, Listing
from mirrorbot.settings.model import Mirror
from mirrorbot.settings.secrets import reveal
from mirrorbot.sync.connection import connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.selection import followed_branches, selected, target_refs, unpaired_branches
from mirrorbot.sync.stored.markers import proposal_branch

_MOST_PAGES = 20


class Unclear(MirrorbotError):
    """The refs do not show whether a mirror has work. A full run will, and reports any fault."""


class BranchRefs(NamedTuple):
    branch: str
    tip: str | None
    upstream_branch: str
    upstream_tip: str
    proposal: str | None
    pull_request: int | None
    paused: bool


class MirrorRefs(NamedTuple):
    upstream: str
    upstream_web_url: str | None
    branches: tuple[BranchRefs, ...]
    tags: tuple[tuple[str, str, str | None], ...]
    """Each tag to copy, with its value upstream and in the fork."""
    targets: tuple[tuple[str, str], ...]
    """Upstream's refs that `to` or `releases` might mean."""
    may_be_forbidden: bool
    """Upstream is private and not the fork's parent, so the mirror may not be allowed it."""
    unpaired: tuple[tuple[str, str], ...] = ()
    """The fork's branches, with their tips, whose source upstream may have deleted."""


class _Source(Protocol):
    def default_branch(self) -> str | None: ...

    def tip(self, branch: str) -> str | None: ...

    def refs(self, prefix: str) -> Mapping[str, str]: ...


@dataclass(frozen=True)
class _OnGitHub:
    inquiry: Inquiry
    name: str

    def default_branch(self) -> str | None:
        facts = self.inquiry[Basics(self.name)]
        return facts and facts.default_branch

    def tip(self, branch: str) -> str | None:
        return self.inquiry[Tip(self.name, branch)]

    def refs(self, prefix: str) -> Mapping[str, str]:
        refs, cursor = {}, None
        for _ in range(_MOST_PAGES):
            if page := self.inquiry[Refs(self.name, prefix, cursor)]:
                refs.update(page.refs)
            if not (cursor := page and page.next):
                return refs
        raise Unclear(f"{self.name} has too many refs to list in a batch.")


@dataclass(frozen=True)
class _Elsewhere:
    listing: Listing

    def default_branch(self) -> str | None:
        return self.listing.default_branch

    def tip(self, branch: str) -> str | None:
        return self.listing.refs.get(HEADS + branch)

    def refs(self, prefix: str) -> Mapping[str, str]:
        return self.listing.under(prefix)


def branch_questions(fork: str, branch: str) -> tuple[Question[Any], ...]:
    head = proposal_branch(branch)
    return Tip(fork, branch), Tip(fork, head), OpenPulls(fork, head, branch)


class RefReader:
    def __init__(self, inquiry: Inquiry, access: AppAccess, context: SyncContext) -> None:
        self._inquiry, self._access, self._context = inquiry, access, context
        self._listings: dict[object, Listing | None] = {}

    def read(self, name: str, mirror: Mirror) -> MirrorRefs:
        """Read one mirror's refs. For `Inquiry.gather`."""
        if mirror.missing_variables() or mirror.obstacle or not mirror.upstream:
            raise Unclear(f"{mirror.name} cannot run as it is.")
        fork = _OnGitHub(self._inquiry, name)
        endpoint = self._endpoint(mirror)
        upstream, may_be_forbidden = self._upstream(name, mirror)
        pairs = _pairs(mirror, fork, upstream)
        self._inquiry.need(*(q for branch in pairs for q in branch_questions(name, branch)))
        theirs = upstream.refs(TAGS) if mirror.tags else {}
        ours = fork.refs(TAGS) if mirror.tags else {}
        tags = selected(mirror.tags, sorted(theirs))
        heads = fork.refs(HEADS) if mirror.branches else {}
        return MirrorRefs(
            endpoint.name,
            endpoint.web_url,
            tuple(self._branch(mirror, fork, upstream, *pair) for pair in sorted(pairs.items())),
            tuple((tag, theirs[tag], ours.get(tag)) for tag in tags),
            tuple(target_refs(mirror, upstream.refs).items()),
            may_be_forbidden,
            tuple((each, heads[each]) for each in unpaired_branches(mirror, pairs, heads)),
        )

    def _branch(
        self, mirror: Mirror, fork: _OnGitHub, upstream: _Source, branch: str, source: str
    ) -> BranchRefs:
        head = proposal_branch(branch)
        pulls = self._inquiry[OpenPulls(fork.name, head, branch)] if mirror.pull_request else ()
        if pulls is None or not (upstream_tip := upstream.tip(source)):
            raise Unclear(f"{branch} cannot be seen in a batch.")
        labels = {label.casefold() for pull in pulls for label in pull.labels}
        return BranchRefs(
            branch,
            fork.tip(branch),
            source,
            upstream_tip,
            proposal=fork.tip(head),
            pull_request=pulls[0].number if pulls else None,
            paused=mirror.hold_label.casefold() in labels,
        )

    def _upstream(self, fork: str, mirror: Mirror) -> tuple[_Source, bool]:
        name = self._access.name_on_github(mirror.upstream)
        if not name or mirror.upstream_token is not None:
            return _Elsewhere(self._listing(mirror)), False
        own, facts = self._inquiry[About(fork)], self._inquiry[Basics(name)]
        if not (own and facts and facts.name.casefold() == name.casefold()):
            raise Unclear(f"{name} has gone or moved.")
        may_be_forbidden = facts.private and facts.name not in (own.name, own.parent)
        return _OnGitHub(self._inquiry, name), may_be_forbidden

    def _endpoint(self, mirror: Mirror) -> Endpoint:
        access = self._access.for_fork(mirror.fork)
        return access.locate(mirror.upstream or "", reveal(mirror.upstream_token))

    def _listing(self, mirror: Mirror) -> Listing:
        """List upstream with git, once for all the forks that reach it in the same way."""
        remote = self._endpoint(mirror).remote
        key = (remote, mirror.upstream_token)
        if key not in self._listings:
            self._listings[key] = None
            try:
                with connect(mirror, self._context) as connection:
                    self._listings[key] = connection.upstream.listing
            except OSError as error:
                raise Unclear(str(error)) from error
        if not (listing := self._listings[key]):
            raise Unclear(f"{remote.url} cannot be listed.")
        return listing


def _pairs(mirror: Mirror, fork: _Source, upstream: _Source) -> dict[str, str]:
    if mirror.branches:
        if pairs := followed_branches(mirror, upstream.refs(HEADS)):
            return pairs
    elif (branch := mirror.branch or fork.default_branch()) and (
        source := mirror.upstream_branch or upstream.default_branch()
    ):
        return {branch: source}
    raise Unclear(f"{mirror.name} has no branch to sync.")
