"""Disturbs syncs of every kind, on plain git and the fake GitHub, and counts the harm.

After each fault nobody's commit may be lost, there may be no second pull request, and one more run
must end exactly where an undisturbed sync does. Name faults to run only those:

    python -m tests.benchmarks.faults kill full-disk
"""

import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from functools import cache, partial
from itertools import product
from random import Random

from tests.support.drills import KINDS, drill
from tests.support.scene import PROPOSAL
from tests.support.workers import Worker

_SETTINGS = list(product(("plain", "github"), KINDS))
# Up to their first write these repeat the calls of "propose", on the same repositories.
_OPENING_LIKE_PROPOSE = ("merge", "squash", "rebase", "replay", "hardreset")
_DISK_PAGES = 256
_HARMS = ("lost", "duplicate", "unfinished")


@cache
def _seconds_needed(host, kind):
    with drill(host, kind) as scene:
        worker, began = Worker(scene.folder / "output"), time.monotonic()
        worker.finish()
        return time.monotonic() - began


@cache
def _calls_made(kind):
    """The kind of each request, to the API and to git over HTTP."""
    with drill("github", kind) as scene:
        earlier = len(scene.host.fake.requests)
        scene.run_here()
        return [request.kind for request in scene.host.fake.requests[earlier:]]


def kill(host, kind, with_children, random):
    delay = _seconds_needed(host, kind)
    while True:  # A run that ends before the kill does not count.
        delay *= random.random()
        with drill(host, kind) as scene:
            worker = Worker(scene.folder / "output")
            time.sleep(delay)
            if worker.kill(with_children=with_children):
                return scene.check_recovery()


def two_at_once(host, kind, same_home, random):
    delay = _seconds_needed(host, kind) * random.random() ** 3
    with drill(host, kind) as scene:
        first = Worker(scene.folder / "first")
        time.sleep(delay)
        home = {} if same_home else {"MIRRORBOT_HOME": str(scene.folder / "other-home")}
        for status, said in [Worker(scene.folder / "second", **home).finish(), first.finish()]:
            assert status == (3 if kind == "conflict" else 0), said
        scene.check_recovery()


def racing_push(kind, branch, random):
    call = random.randint(1, len(_calls_made(kind)))
    with drill("github", kind) as scene:
        fork = scene.fork

        def push():
            parents = [fork.tip(branch) or fork.tip()]
            scene.work.add(fork.commit("Race", {"race.txt": "1"}, branch=branch, parents=parents))

        scene.host.fake.inject(push, nth=call)
        scene.run_here()
        result = scene.run_here()
        scene.check_nothing_lost()
        assert sum(pull.state == "open" for pull in fork.pulls()) <= 1, "duplicate: a pull request"
        assert result["outcome"] not in ("failed", "waiting"), result["reason"]
        on_main, proposed = fork.repo.files(), fork.repo.files(PROPOSAL)
        if branch == PROPOSAL:
            assert "race.txt" in on_main | proposed, "lost: a person's push to the proposal"
        else:
            assert "race.txt" in on_main or kind == "hardreset", "lost: a person's push"
            assert "parser.txt" in (proposed if result["behind"] else on_main)


@contextmanager
def _small_disk(folder):
    """False where mounting is not allowed."""
    mount = ["mount", "-t", "tmpfs", "-o", f"size={4 * _DISK_PAGES}k", "tmpfs", folder]
    mounted = shutil.which("mount") and not subprocess.run(mount, capture_output=True).returncode
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", folder], check=True)


def full_disk(host, kind, random):
    with drill(host, kind) as scene:
        scene.wipe_disk()
        (home := scene.folder / "home").mkdir()
        with _small_disk(home) as mounted:
            ballast = home / "ballast"
            ballast.write_bytes(bytes(4096 * (_DISK_PAGES - random.randrange(28))))
            limit = None if mounted else random.randrange(200, 1500)
            status, said = Worker(scene.folder / "output", file_size_limit=limit).finish()
            assert status, f"a full disk went unnoticed: {said}"
            assert not mounted or "space" in said or "full" in said, f"no cause is named: {said}"
            ballast.unlink()
            scene.check_recovery()


def corrupt_cache(host, kind, random):
    """The very run that meets the damage has to finish."""
    with drill(host, kind) as scene:
        scene.run_here("--dry-run")
        files = [p for p in sorted(scene.folder.glob("home/caches/*.git/**/*")) if p.is_file()]
        for path in random.sample(files, random.randint(1, 3)):
            content = path.read_bytes()
            at = random.randrange(len(content) + 1)
            garbled = content[:at] + random.randbytes(8) + content[at + 8 :]
            path.unlink()
            if (damaged := random.choice([None, b"", content[:at], garbled])) is not None:
                path.write_bytes(damaged)
        scene.check_recovery()


def failing_call(kind, call, effect, _):
    with drill("github", kind) as scene:
        fault = scene.host.fake.inject(effect, nth=call)
        result = scene.run_here()
        assert fault.fired
        assert result["outcome"] != "up-to-date", result["reason"]
        scene.check_recovery()


def _spread(count, fault, *more):
    settings = list(product(_SETTINGS, *more))
    Random(0).shuffle(settings)
    return [partial(fault, *s[0], *s[1:]) for s in (settings * count)[:count]]


def _at_each_call(effect):
    trials = []
    for kind in KINDS:
        calls, first = _calls_made(kind), 0
        if kind in _OPENING_LIKE_PROPOSE:
            first = min(at for at, call in enumerate(calls) if call in ("write", "push"))
        trials += [partial(failing_call, kind, at + 1, effect) for at in range(first, len(calls))]
    return trials


def _races():
    kinds = [kind for kind in KINDS if kind != "empty fork"]
    return [partial(racing_push, *each) for each in product(kinds, ("main", PROPOSAL))] * 2


FAULTS = {
    "kill": partial(_spread, 200, kill, (False, True)),
    "two-at-once": partial(_spread, 44, two_at_once, (False, True)),
    "racing-push": _races,
    "full-disk": partial(_spread, 22, full_disk),
    "corrupt-cache": partial(_spread, 44, corrupt_cache),
    "error-reply": partial(_at_each_call, "fail"),
    "lost-reply": partial(_at_each_call, "lose"),
}


def main(names):
    print(f"{'fault':<14}{'runs':>6}" + "".join(f"{harm:>12}" for harm in _HARMS), flush=True)
    total = 0
    for name in names or FAULTS:
        trials, harms = FAULTS[name](), Counter()
        for seed, trial in enumerate(trials):
            try:
                trial(Random(seed))
            except AssertionError as error:
                harm = str(error).partition(":")[0]
                harms[harm if harm in _HARMS else "unfinished"] += 1
                print(f"  {name} {trial.args}, seed {seed}: {error}", file=sys.stderr)
        counts = "".join(f"{harms[harm]:>12}" for harm in _HARMS)
        print(f"{name:<14}{len(trials):>6}{counts}", flush=True)
        total += harms.total()
    print(f"target 0 of each: {'MISSED' if total else 'ok'}")
    return 1 if total else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
