"""Finds out whether a fork's hard reset is its own wish, or came with upstream's files."""

from collections.abc import Collection
from functools import cache

from mirrorbot.errors import MirrorbotError
from mirrorbot.fleet.members import Member, Rules
from mirrorbot.forges.github.app.inquiry import Inquiry
from mirrorbot.forges.github.app.questions import About
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.connection import connect
from mirrorbot.sync.context import SyncContext


def own_resets(
    member: Member, rules: Rules, inquiry: Inquiry, context: SyncContext
) -> Collection[str]:
    """The mirrors that a survey took for inherited and are not. Finding out takes git."""
    if not (doubtful := [mirror for mirror in member.mirrors if mirror.inherited]):
        return ()

    @cache
    def ever_held(repository: str, path: str, content: bytes) -> bool:
        if inquiry.content(repository, path) == content:
            return True
        token = doubtful[0].upstream_token if repository == doubtful[0].upstream else None
        source = doubtful[0].model_copy(update={"upstream": repository, "upstream_token": token})
        with connect(source, context) as connection:
            tip = connection.upstream.fetch_branch(connection.upstream.default_branch())
            return connection.cache.ever_held(tip, path, content)

    def read_again(name: str) -> tuple[Mirror, ...] | None:
        facts = inquiry[About(name)]
        return facts and rules.mirrors_of(facts, inquiry, ever_held)

    (found,) = inquiry.gather([member.name], read_again)
    if isinstance(found, MirrorbotError):
        raise found
    return {mirror.name for mirror in found or () if not mirror.inherited}


def with_true_origin(mirror: Mirror, own: Collection[str]) -> Mirror:
    return mirror.model_copy(update={"inherited": False}) if mirror.name in own else mirror
