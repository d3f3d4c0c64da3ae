"""Finds out whether a fork chose its risky settings, or got them with upstream's files."""

from functools import cache

from mirrorbot.errors import MirrorbotError
from mirrorbot.fleet.members import Member, Rules
from mirrorbot.forges.github.app.inquiry import Inquiry
from mirrorbot.forges.github.app.questions import About
from mirrorbot.settings.forks import NEVER_INHERITED
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.connection import connect
from mirrorbot.sync.context import SyncContext


def with_true_origins(
    member: Member, rules: Rules, inquiry: Inquiry, context: SyncContext
) -> tuple[Mirror, ...]:
    """Return the member's mirrors, checking in upstream's history those marked `inherited`."""
    if not (doubtful := [mirror for mirror in member.mirrors if mirror.inherited]):
        return member.mirrors

    @cache
    def ever_held(repository: str, branch: str | None, path: str, content: bytes) -> bool:
        if inquiry.content(repository, path) == content:
            return True
        token = doubtful[0].upstream_token if repository == doubtful[0].upstream else None
        source = doubtful[0].model_copy(update={"upstream": repository, "upstream_token": token})
        with connect(source, context) as connection:
            upstream = connection.upstream
            branches = filter(None, (upstream.default_branch(), branch))
            tips = upstream.fetch(f"refs/heads/{name}" for name in branches).values()
            return any(connection.cache.ever_held(tip, path, content) for tip in tips)

    def read_again(name: str) -> tuple[Mirror, ...] | None:
        facts = inquiry[About(name)]
        return facts and rules.mirrors_of(facts, inquiry, ever_held)

    (found,) = inquiry.gather([member.name], read_again)
    if isinstance(found, MirrorbotError):
        raise found
    keys = ("inherited", "warnings", *NEVER_INHERITED)
    # Only these keys are taken over, since the command line may have changed others.
    settled = {rule.name: {key: getattr(rule, key) for key in keys} for rule in found or ()}
    return tuple(mirror.model_copy(update=settled[mirror.name]) for mirror in member.mirrors)
