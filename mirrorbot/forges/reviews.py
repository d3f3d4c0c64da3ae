"""Counts the reviews of a pull request. An approval covers only the head that it was given on."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

DRAFT = "someone to mark the draft as ready for review"


class Review(NamedTuple):
    author: str
    stance: Literal["approves", "objects", "dismissed"]
    is_current: bool
    """It was given on the head that is about to land."""


class Reviews:
    """Each person's latest review, of those given oldest first."""

    def __init__(self, reviews: Iterable[Review]) -> None:
        latest = {review.author: review for review in reviews}.values()
        self._standing = [review for review in latest if review.stance != "dismissed"]

    @property
    def cover_the_head(self) -> bool:
        return any(review.is_current for review in self._standing)

    @property
    def stale_approvers(self) -> list[str]:
        return [r.author for r in self._standing if r.stance == "approves" and not r.is_current]

    def blockers(self, required: int | None) -> list[str]:
        """Say what is missing. `required` is None if the forge hides the number of approvals."""
        blockers = [
            f"the changes requested by {review.author}"
            for review in self._standing
            if review.stance == "objects"
        ]
        stale = " and ".join(self.stale_approvers)
        if required is None:
            # The forge may be counting any of these towards its number.
            again = f"a new review from {stale}, who approved an earlier commit"
            return [*blockers, again] if stale else blockers
        missing = required - sum(r.stance == "approves" and r.is_current for r in self._standing)
        if missing > 0:
            wanted = "an approving review" if missing == 1 else f"{missing} approving reviews"
            blockers.append(f"{wanted} ({stale} approved an earlier commit)" if stale else wanted)
        return blockers
