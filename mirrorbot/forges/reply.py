"""A forge's answer to one request, and how to read a refusal."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Json = Any
_LONGEST_QUOTE = 300
_DEFAULT_RATE_PAUSE = 60
_LONGEST_UNTIL_RENEWAL = 3660


def renewal_time(reset: str) -> float:
    """Read `x-ratelimit-reset`. It is within the hour, however far behind our own clock is."""
    return min(int(reset), time.time() + _LONGEST_UNTIL_RENEWAL)


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    """With lower-case names."""
    data: Json

    @property
    def ok(self) -> bool:
        return self.status < 300

    @property
    def complaint(self) -> str:
        """The forge's own words for a refusal, on one line."""
        data = self.data if isinstance(self.data, dict) else {}
        details = [
            item.get("message") or f"{item.get('field')} is {item.get('code')}"
            if isinstance(item, dict)
            else item
            for item in data.get("errors") or ()
        ]
        text = "; ".join(map(str, details)) or str(data.get("message") or f"HTTP {self.status}")
        return " ".join(text.split())[:_LONGEST_QUOTE].rstrip(".")

    @property
    def retry_at(self) -> float:
        """When a rate limit that this reply reports is over."""
        pause = self.headers.get("retry-after", "")
        reset = self.headers.get("x-ratelimit-reset", "")
        if pause.isdecimal():
            return time.time() + int(pause)
        if self.is_hourly_limit and reset.isdecimal():
            return renewal_time(reset)
        return time.time() + _DEFAULT_RATE_PAUSE

    @property
    def is_hourly_limit(self) -> bool:
        """Whether a rate limit is the hour's allowance, rather than a secondary limit."""
        is_spent = self.headers.get("x-ratelimit-remaining") == "0"
        return (
            is_spent and "x-ratelimit-reset" in self.headers and "retry-after" not in self.headers
        )

    def says(self, *fragments: str) -> bool:
        """Whether this is a refusal with any of these lower-case words in it."""
        return not self.ok and any(fragment in self.complaint.lower() for fragment in fragments)

    @property
    def is_rate_limit(self) -> bool:
        # The limit on creating content can come as a failed validation.
        if self.status == 429 or self.says("submitted too quickly"):
            return True
        is_named = "retry-after" in self.headers or self.says("rate limit", "abuse detection")
        return self.status == 403 and is_named
