"""Compares the CPU time of `digest --retry` for a backlog of 50 posts and one of 500."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

from mirrorbot.home import Home
from mirrorbot.settings.model import Config
from mirrorbot.store import Store
from mirrorbot.store.records import Post
from tests.fakes.slack import FakeSlack
from tests.support.cli import spawn

FEW, MANY, MOST_RATIO = 50, 500, 11
CHANGES = [f"Change number {number} of upstream" for number in range(200)]
PARTS = {
    "json": {"changes": [{"title": title, "body": title * 10} for title in CHANGES]},
    "markdown": {
        "text": "## Digest\n\n" + "".join(f"- {c}\n" for c in CHANGES[:50]),
        "accounts": [],
    },
}


def cpu_seconds(count, format, destination):
    with tempfile.TemporaryDirectory() as folder:
        config = {"digests": [{"name": "team", **destination}]}
        Path(folder, "mirrorbot.yml").write_text(json.dumps(config))
        with Store.open(Config(), Home.at(Path(folder))) as store:
            for number in range(count):
                post = Post("team", f"{number:032x}", format, [PARTS[format]], time.time())
                store.cursors.move(store.cursors.read("team"), {}, post, time.time())
            before = os.times()
            sent = spawn(
                "digest", "--retry", cwd=folder, env=os.environ | {"MIRRORBOT_HOME": folder}
            )
            assert not store.outbox.pending(), sent.stderr
        return sum(os.times()[2:4]) - sum(before[2:4])


def main():
    ratios = []
    with FakeSlack() as receiver:
        destinations = {
            "json": {"webhook": f"{receiver.url}/receiver", "webhook_secret": "signing key"},
            "markdown": {"markdown": "digest.md"},
        }
        for format, destination in destinations.items():
            few, many = (cpu_seconds(count, format, destination) for count in (FEW, MANY))
            ratios.append(ratio := many / few)
            verdict = "ok" if ratio <= MOST_RATIO else "MISSED"
            print(f"{format:9}{FEW} posts {few:.1f} s, {MANY} posts {many:.1f} s: ", end="")
            print(f"{ratio:.1f}x   at most {MOST_RATIO}x {verdict}")
    sys.exit(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    main()
