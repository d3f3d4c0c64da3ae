"""Which machines have a living worker, and what each goes by."""

import json
import socket
import uuid
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from hashlib import sha256
from importlib.metadata import version

from mirrorbot.home import Home
from mirrorbot.service.cluster.broker import Broker
from mirrorbot.settings.model import Config

_LAST_HEARD = "mirrorbot:machines"
# The other keys hold addresses and paths, which may differ between machines.
_SHARED_KEYS = {"mirrors", "defaults", "changelog", "digests"}


@dataclass(frozen=True)
class Machine:
    id: str
    """It lasts as long as the caches do, so a restarted worker gets its old upstreams back."""
    host: str
    setup: str
    """Equal for processes with the same release and rules."""

    @classmethod
    def this(cls, config: Config, home: Home) -> "Machine":
        file = home.caches / "machine"
        if not file.is_file():
            home.caches.mkdir(parents=True, exist_ok=True)
            file.write_text(uuid.uuid4().hex)
        return cls(file.read_text(), socket.gethostname(), setup_of(config))


def setup_of(config: Config) -> str:
    """Secrets are dumped masked, so it only tells whether each is set."""
    rules = config.model_dump(include=_SHARED_KEYS)
    setup = ascii((version("mirrorbot"), config.app and config.app.id, rules))
    return sha256(setup.encode()).hexdigest()[:16]


def announce(broker: Broker, machine: Machine) -> None:
    now, description = broker.now(), json.dumps(asdict(machine))
    with broker.redis() as redis:
        steps = redis.pipeline().set(_key(machine.id), description, px=int(broker.takeover * 1000))
        steps.zadd(_LAST_HEARD, {machine.id: now})
        steps.zremrangebyscore(_LAST_HEARD, 0, now - broker.takeover).execute()


def living(broker: Broker) -> list[Machine]:
    with broker.redis() as redis:
        keys = [_key(each) for each in redis.zrange(_LAST_HEARD, 0, -1)]
        found: Iterable[str | None] = redis.mget(keys) if keys else []
    return [Machine(**json.loads(description)) for description in found if description]


def _key(machine_id: str) -> str:
    return f"mirrorbot:machine:{machine_id}"
