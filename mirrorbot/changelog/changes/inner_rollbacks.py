"""The rollbacks among a pull request's commits: of its own steps, or of work outside it."""

from collections.abc import Callable

from mirrorbot.changelog.messages.claims import Claim
from mirrorbot.changelog.messages.drafts import Draft

HasCommit = Callable[[str], bool]
"""Whether the history has the commit of this id, which may be abbreviated."""


def standing(parts: list[Draft]) -> list[Draft]:
    """The commits that are left when each one that was taken back goes, with its rollback."""
    cancelled: set[Draft] = set()
    for at in range(len(parts) - 1, 0, -1):
        part = parts[at]
        if part.claim and part not in cancelled and (steps := _undone(part.claim, parts[:at])):
            cancelled.update([part, *steps])
    return [part for part in parts if part not in cancelled] if cancelled else parts


def _undone(claim: Claim, earlier: list[Draft]) -> list[Draft]:
    if not (claim.undoes and claim.by_tool):
        return []
    names = tuple(reference.value for reference in claim.references if reference.by == "commit")
    if named := [part for part in earlier if part.change.commits[0].startswith(names)]:
        return named if len(named) == len(names) else []
    # After a rebase the id is stale, and only the title is left to go by.
    titled = [part for part in earlier if part.subject == claim.quoted]
    return titled if len(titled) == 1 and len(names) < 2 else []


def of_other_work(parts: list[Draft], has_commit: HasCommit) -> list[Draft]:
    if len(parts) == 1:
        return parts if parts[0].claim else []
    claims = [(part, part.claim) for part in parts if part.claim and part.claim.by_tool]
    only_rollbacks = len(claims) == len(parts)
    return [
        part
        for part, claim in claims
        if claim.references
        and (
            only_rollbacks
            or all(by == "commit" and has_commit(name) for by, name in claim.references)
        )
    ]


def beside_rollbacks(merge: Draft, parts: list[Draft]) -> list[Draft]:
    """The other work in a pull request that is titled as a revert, and holds that revert."""
    others = [part for part in parts if not (part.claim and part.claim.undoes)]
    is_revert = merge.claim and merge.claim.undoes and not merge.claim.in_part
    return others if is_revert and len(others) < len(parts) else []


def joint_claim(merge: Draft, rollbacks: list[Draft]) -> Claim | None:
    """What a pull request undoes, by its own words and those of its commits."""
    if merge.claim and merge.claim.in_part:
        return merge.claim
    claims = [draft.claim for draft in [*rollbacks, merge] if draft.claim]
    references = tuple(
        dict.fromkeys(r for claim in claims if claim.undoes for r in claim.references)
    )
    quoted = next((claim.quoted for claim in claims if claim.quoted and claim.undoes), None)
    if not references and not quoted:
        return claims[-1]
    return Claim(True, references, quoted, by_tool=any(claim.by_tool for claim in claims))
