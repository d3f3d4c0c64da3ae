"""Makes the commits that the bot publishes.

Their dates come from their parents, so the same input gives the same unsigned commit anywhere.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from mirrorbot.git.repository import BOT_EMAIL, BOT_NAME, Repository
from mirrorbot.git.signing import write_signed
from mirrorbot.git.trailers import add_trailers


@dataclass(frozen=True)
class Committer:
    cache: Repository
    identity: str = f"{BOT_NAME} <{BOT_EMAIL}>"
    signoff: bool = False
    signing_key: str | None = None

    def commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        signed_off = self.with_trailers(message).encode(errors="replace")
        return self._write(tree, parents, signed_off, {}, 0)

    def copy(self, original: str, tree: str, parent: str, trailer: str = "") -> str:
        """Copy a commit, with its author, message and encoding, onto another tree and parent."""
        head, _, message = self.cache.output("cat-file", "commit", original).partition(b"\n\n")
        headers = (line.partition(b" ") for line in head.split(b"\n"))
        kept = {key: value for key, _, value in headers if key in (b"author", b"encoding")}
        trailers = [_encoded(line, kept) for line in (trailer, *self._signoffs) if line]
        time = self.cache.commit(original).time
        return self._write(tree, [parent], add_trailers(message, trailers), kept, time)

    def with_trailers(self, message: str) -> str:
        """Add the sign-off, if one is wanted. Also for a commit that a forge makes for us."""
        if not self.signoff:
            return message
        # A forge takes the title separately, so the text may be nothing but trailers.
        titled = f"title\n\n{message}" if _is_one_trailer(message) else message
        signoffs = [line.encode() for line in self._signoffs]
        signed_off = add_trailers(titled.encode(errors="replace"), signoffs).decode()
        return signed_off[len(titled) - len(message) :]

    @property
    def _signoffs(self) -> list[str]:
        return [f"Signed-off-by: {self.identity}"] if self.signoff else []

    def _write(
        self, tree: str, parents: Sequence[str], message: bytes, kept: dict[bytes, bytes], time: int
    ) -> str:
        time = max([time, *(self.cache.commit(parent).time for parent in parents)])
        stamp = _encoded(f"{self.identity} {time} +0000", kept)
        headers = {b"author": stamp, b"committer": stamp} | kept
        if self.signing_key:
            return write_signed(self.cache, self.signing_key, tree, parents, headers, message)
        return self.cache.write_raw_commit(tree, parents, headers, message)


def _is_one_trailer(message: str) -> bool:
    return message.startswith("Mirrorbot-") and "\n\n" not in message.strip()


def _encoded(text: str, headers: dict[bytes, bytes]) -> bytes:
    """Encode text for a commit, whose `encoding` covers its names as well as its message."""
    try:
        return text.encode(headers.get(b"encoding", b"utf-8").decode())
    except (LookupError, UnicodeError):
        return text.encode()
