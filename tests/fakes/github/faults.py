"""Things that go wrong on purpose."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Fault:
    effect: str | Callable
    """`fail` answers with `status` and does nothing; `lose` does the work and drops the
    connection; `hang` never answers; a function runs first, as a racing person would."""
    nth: int = 1
    """Counts matching requests from when the fault is added."""
    match: str = ""
    """A regular expression, searched for in "KIND METHOD TARGET": "write PUT /api/v3/..."."""
    times: float = 1
    status: int = 502
    message: str = "Server Error"
    headers: dict = field(default_factory=dict)
    seen: int = 0

    @property
    def fired(self):
        return self.seen >= self.nth

    def strikes(self, request):
        if not re.search(self.match, f"{request.kind} {request.method} {request.target}"):
            return False
        self.seen += 1
        return self.nth <= self.seen < self.nth + self.times
