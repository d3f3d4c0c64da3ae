"""Posts that have not arrived yet, and the leases that give each to one sender at a time."""

import fcntl
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from mirrorbot.store.database import Database, StoreError
from mirrorbot.store.records import Post
from mirrorbot.store.sharing import SharedState
from mirrorbot.store.tables import outbox

LEASE_SECONDS = 90


class Outbox:
    def __init__(self, database: Database, shared: SharedState, leases: Path) -> None:
        self._database, self._shared = database, shared
        self._leases = leases

    def pending(self, destination: str | None = None) -> list[Post]:
        """List a destination's unsent posts, oldest first."""
        query = outbox.select().order_by(outbox.c.id)
        if destination is not None:
            query = query.where(outbox.c.destination == destination)
        with self._database.reading() as connection:
            return [Post(**row._asdict()) for row in connection.execute(query)]

    def destinations(self) -> set[str]:
        """Those that have a post waiting."""
        with self._database.reading() as connection:
            return set(connection.scalars(sa.select(outbox.c.destination).distinct()))

    def keys(self, destination: str) -> list[str]:
        """Those of the destination's posts, oldest first, without reading their contents."""
        query = sa.select(outbox.c.key).where(outbox.c.destination == destination)
        with self._database.reading() as connection:
            return list(connection.scalars(query.order_by(outbox.c.id)))

    def get(self, key: str) -> Post | None:
        with self._database.reading() as connection:
            row = connection.execute(outbox.select().where(outbox.c.key == key)).first()
        return Post(**row._asdict()) if row else None

    @contextmanager
    def sender(self) -> Iterator[str]:
        """A name to take leases under, with a locked file that shows its owner to be alive.

        The system drops the lock of a killed process, so on the same disk its posts are taken
        over at once. From another machine they are taken when the lease runs out.
        """
        file = self._leases / uuid.uuid4().hex
        try:
            self._leases.mkdir(parents=True, exist_ok=True)
            held = file.open("w")
        except OSError as error:
            raise StoreError(f"Cannot write in {self._leases}: {error.strerror}") from error
        with held:
            fcntl.flock(held, fcntl.LOCK_EX)
            yield file.name
            # After an exception the file stays, unlocked, just as after a kill.
            file.unlink(missing_ok=True)

    def claim(self, post: Post, sender: str) -> Post | None:
        """Lease the post, unless it has changed since it was read or someone is sending it."""
        now = time.time()
        if self._is_being_sent(post, now):
            return None
        claimed = replace(post, leased_to=sender, leased_until=now + LEASE_SECONDS)
        if not self._swap(post, claimed):
            return None
        if post.leased_to:
            (self._leases / Path(post.leased_to).name).unlink(missing_ok=True)
        return claimed

    def note_part_sent(self, post: Post, thread: str | None) -> Post | None:
        """Renews the lease, or returns None if it was lost."""
        advanced = replace(
            post,
            parts_sent=post.parts_sent + 1,
            thread=post.thread or thread,
            leased_until=time.time() + LEASE_SECONDS,
        )
        return advanced if self._swap(post, advanced) else None

    def release(self, post: Post, failed: Post) -> None:
        """Give up the lease on `post`, and keep it as `failed`."""
        self._swap(post, replace(failed, leased_to=None, leased_until=None))

    def remove(self, post: Post) -> None:
        delete = outbox.delete().where(outbox.c.key == post.key)
        self._shared.change(lambda connection: connection.execute(delete))

    def _swap(self, old: Post, new: Post) -> bool:
        unchanged = (
            outbox.c.key == old.key,
            outbox.c.attempts == old.attempts,
            outbox.c.parts_sent == old.parts_sent,
            outbox.c.leased_to == old.leased_to,
        )
        changes = {key: value for key, value in vars(new).items() if value != getattr(old, key)}
        update = outbox.update().where(*unchanged).values(changes)
        return self._shared.change(lambda connection: connection.execute(update).rowcount > 0)

    def _is_being_sent(self, post: Post, now: float) -> bool:
        if not post.leased_to:
            return False
        try:
            with (self._leases / Path(post.leased_to).name).open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except OSError:
            # It is on another machine. A lease that ends far ahead came from a wrong clock.
            return 0 < (post.leased_until or 0) - now <= 2 * LEASE_SECONDS
        return False
