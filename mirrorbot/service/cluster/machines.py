"""Which machines have a living worker, and what each goes by."""

import json
import os
import socket
import uuid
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
    name: str
    """By which an operator finds its worker."""
    setup: dict[str, str]

    @classmethod
    def this(cls, config: Config, home: Home) -> "Machine":
        file = home.caches / "machine"
        if not file.is_file():
            home.caches.mkdir(parents=True, exist_ok=True)
            file.write_text(uuid.uuid4().hex)
        name = f"{socket.gethostname()} (process {os.getpid()})"
        return cls(file.read_text(), name, setup_of(config))


def setup_of(config: Config) -> dict[str, str]:
    """A digest of each thing that all processes must share. Of a secret, only whether it is set."""
    shared = {f"`{key}`": value for key, value in config.model_dump(include=_SHARED_KEYS).items()}
    shared |= {"`app.id`": config.app and config.app.id, "release": version("mirrorbot")}
    return {name: sha256(ascii(value).encode()).hexdigest()[:16] for name, value in shared.items()}


def announce(broker: Broker, machine: Machine) -> None:
    now, description = broker.now(), json.dumps(asdict(machine))
    with broker.redis() as redis:
        steps = redis.pipeline().set(_key(machine.id), description, px=int(broker.takeover * 1000))
        steps.zadd(_LAST_HEARD, {machine.id: now})
        steps.zremrangebyscore(_LAST_HEARD, 0, now - broker.takeover).execute()


def living(broker: Broker) -> list[Machine]:
    with broker.redis() as redis:
        keys = [_key(each) for each in redis.zrange(_LAST_HEARD, 0, -1)]
        found = redis.mget(keys) if keys else []
    return [Machine(**json.loads(description)) for description in found if description]


def _key(machine_id: str) -> str:
    return f"mirrorbot:machine:{machine_id}"
