"""`verify`, from a one-off sync to the service."""

import json
import signal
from pathlib import Path

import pytest

from mirrorbot.home import Home
from mirrorbot.service.service import Service
from mirrorbot.settings.load import load_config
from mirrorbot.settings.model import Config
from mirrorbot.store import Store
from mirrorbot.sync.verify import records
from tests.support.cli import invoke
from tests.support.commands import Sleepers, Tally, checkouts
from tests.support.daemons import Daemon
from tests.support.waiting import wait_until

pytestmark = pytest.mark.real

VERDICTS = "refs/mirrorbot/verdicts"


@pytest.fixture
def tally(tmp_path):
    return Tally(tmp_path)


def verifying(scene, tally, command="true", **settings):
    scene.fork.commit("Patch", {"ours": "1"})
    scene.upstream.commit("Move on", {"theirs": "1"})
    verify = f"{tally.count}; {command}"
    scene.configure(
        **{"method": "merge", "verify": verify, "sandbox": tally.sandbox, "check_grace": "0s"}
        | settings
    )
    return scene


def recorded():
    with Store.open(Config(), Home.from_environment()) as store:
        return {state.mirror: state.result.outcome for state in store.mirrors.states()}


def test_one_sync_builds_the_merged_tree_and_lands_it(scene, tally):
    verifying(scene, tally, "test -f ours -a -f theirs")
    assert "verify" in scene.sync_writing_nothing("--dry-run", expect="waiting")["reason"]
    assert tally.runs == 0
    before, result = scene.fork.tip(), scene.sync(expect="synced")
    assert (result["before"], result["after"]) == (before, scene.fork.tip())
    assert {"ours", "theirs"} <= scene.fork.repo.files()
    assert (tally.runs, checkouts(), list(recorded().values())) == (1, [], ["synced"])


def test_a_failure_holds_and_is_built_once_until_something_changes(scene, tally, monkeypatch):
    monkeypatch.setenv("LICENCE", "a-licence-key")
    says = "echo '@everyone <b> ${LICENCE}'; test -f fix"
    before = verifying(scene, tally, says).fork.tip()
    result = scene.sync(expect="held")
    assert (result["cause"], scene.fork.tip()) == ("verify-failed", before)
    assert result["output"] == "@everyone <b> ***\n[exit status 1]"
    if scene.host.has_forge:
        shown = scene.fork.pulls()[-1].body.partition("<pre>")[2].partition("</pre>")[0]
        assert "&lt;b&gt;" in shown
        assert "exit status 1" in shown
        assert "a-licence-key" not in shown
    scene.wipe_disk()
    scene.sync_writing_nothing(expect="held")
    assert "  @everyone <b> ***\n" in invoke("sync").stdout
    assert tally.runs == 1
    scene.sync("--redo", expect="held")
    assert tally.runs == 2
    scene.fork.commit("Mend it", {"fix": "1"})
    scene.sync(expect="synced")
    assert tally.runs == 3


def test_the_stored_verdicts_are_few_and_reach_no_commit(plain_scene, tally, monkeypatch):
    monkeypatch.setattr(records, "MOST_VERDICTS", 2)
    for number in range(3):
        verifying(plain_scene, tally, f"echo {number}; false").sync(expect="held")
    repo = plain_scene.fork.repo
    assert (len(repo.commits(VERDICTS)), repo.files(VERDICTS)) == (1, {"verdicts.json"})
    assert list(json.loads(repo.read("verdicts.json", VERDICTS)).values()) == [
        {"passed": False, "output": f"{number}\n[exit status 1]", "blobs": []} for number in (1, 2)
    ]


def test_a_copy_of_the_fork_earns_its_own_verdict(plain_scene, tally, tmp_path):
    verifying(plain_scene, tally, "false").sync(expect="held")
    plain_scene.fork.repo.git("clone", "-q", "--mirror", ".", str(tmp_path / "copy.git"))
    config = json.loads(Path("mirrorbot.yml").read_text())
    config["mirrors"][0]["fork"] = str(tmp_path / "copy.git")
    Path("mirrorbot.yml").write_text(json.dumps(config))
    assert (invoke("sync").exit_code, tally.runs) == (3, 2)


def test_a_verdict_that_the_fork_refuses_is_kept_on_this_disk(plain_scene, tally):
    verifying(plain_scene, tally, "false").fork.repo.git("config", "receive.hideRefs", VERDICTS)
    assert "kept only on this disk" in invoke("sync").stderr
    plain_scene.sync(expect="held")
    assert tally.runs == 1


def test_a_blobless_cache_gives_a_whole_checkout(github_scene, tally):
    verifying(
        github_scene, tally, "grep -q hello README && test -f ours -a -f theirs", blobless=True
    )
    github_scene.sync(expect="synced")


def test_a_broken_sandbox_is_no_verdict(plain_scene, tally, tmp_path):
    verifying(plain_scene, tally, sandbox={"readable": "tools"})
    result = plain_scene.sync(expect="held")
    assert (result["cause"], "tools does not exist" in result["reason"]) == ("refused", True)
    assert not plain_scene.fork.repo.refs(VERDICTS)
    assert "tools does not exist" in invoke("check", "--online").stderr


def test_commands_come_last_in_a_pass_and_a_chained_mirror_follows(plain_scene, tally, tmp_path):
    scene = verifying(plain_scene, tally, f"test -f {tally.folder}/other.git/refs/heads/main")
    other = tally.folder / "other.git"
    follower = scene.fork.repo.clone(tmp_path / "follower.git")
    scene.upstream.repo.git("init", "-q", "--bare", "--initial-branch=main", str(other))
    config = json.loads(Path("mirrorbot.yml").read_text())
    config["mirrors"] += [
        {"fork": str(follower), "upstream": scene.fork.name},
        {"fork": str(other), "upstream": scene.upstream.name},
    ]
    Path("mirrorbot.yml").write_text(json.dumps(config))
    results = json.loads(invoke("sync", "--json").stdout)["results"]
    assert [result["outcome"] for result in results] == ["synced"] * 3
    assert follower.tip() == scene.fork.tip()


def test_an_apps_pass_finishes_its_syncs(app, tally):
    forks = [app.fork(name, {"ours": name}) for name in ("acme/good", "acme/bad")]
    verify = f"{tally.count}; grep good ours"
    app.configure(
        defaults={
            "method": "merge",
            "check_grace": "0s",
            "verify": verify,
            "sandbox": tally.sandbox,
        }
    )
    app.move_upstream()
    assert app.outcomes(status=3) == {"acme/good": "synced", "acme/bad": "held"}
    assert ["news.txt" in fork.repo.files() for fork in forks] == [True, False]
    assert app.outcomes(status=3) == {"acme/good": "up-to-date", "acme/bad": "held"}
    assert tally.runs == 2


@pytest.mark.parametrize("sandbox", [None, "off"])
@pytest.mark.parametrize(
    ("command", "number"),
    [("sync", signal.SIGKILL), ("sync", signal.SIGINT), ("serve", signal.SIGTERM)],
)
def test_a_stop_or_kill_leaves_nothing(plain_scene, tally, tmp_path, command, number, sandbox):
    sleepers = Sleepers()
    verifying(plain_scene, tally, sleepers.command, sandbox=sandbox)
    daemon = Daemon(tmp_path / "bot", [command], {"MIRRORBOT_WEB_PORT": "0"}).start()
    try:
        wait_until(lambda: sleepers.alive() == 2, "the build")
        daemon.process.send_signal(number)
        daemon.process.wait(60)
        wait_until(lambda: not sleepers.alive() and not checkouts(daemon.home), "the clean-up")
    finally:
        daemon.kill()
    assert "Traceback" not in daemon.log
    assert not plain_scene.fork.repo.refs(VERDICTS)


def test_under_serve_a_build_blocks_no_other_fork_and_its_verdict_lands_the_sync(app, tally):
    slow, other = app.fork("acme/slow", {"ours": "1"}), app.fork("acme/other")
    settings = {"method": "merge", "check_grace": "0s", "schedule": "0 0 29 2 *"}
    building = {"fork": slow.name, "verify": tally.wait, "sandbox": tally.sandbox}
    app.configure(building, "acme/other", defaults=settings)
    app.move_upstream()
    with Service(load_config("mirrorbot.yml"), Home.from_environment()) as service:
        wait_until(lambda: tally.runs and other.name in recorded(), "the build")
        assert recorded()[slow.name] == "waiting"
        app.move_upstream("later.txt")
        service.request_sync([other.name], force=True)
        wait_until(lambda: "later.txt" in other.repo.files(), "the other fork")
        assert "news.txt" not in slow.repo.files()
        tally.let_go()
        wait_until(lambda: "later.txt" in slow.repo.files(), "the verified fork")
    assert not checkouts()


def test_a_fork_that_vanishes_during_the_build_gives_one_failure(plain_scene, tally):
    gone = plain_scene.fork.repo.path
    verifying(plain_scene, tally, f"mv {gone} {gone}.moved", sandbox="off")
    ran = invoke("sync", "--json")
    (result,) = json.loads(ran.stdout)["results"]
    assert (result["branch"], result["outcome"], ran.exit_code) == ("main", "failed", 1)
    assert list(recorded().values()) == ["failed"]


def test_a_branch_that_moves_during_the_build_is_built_again(plain_scene, tally):
    repo = plain_scene.fork.repo
    move = f"git -C {repo} update-ref refs/heads/main refs/heads/next"
    verifying(plain_scene, tally, f"{move}; test ! -f broken", sandbox="off")
    broken = repo.commit("Break it", {"broken": "1"}, branch="next", parents=[repo.tip()])
    plain_scene.sync(expect="held")
    assert (repo.tip(), tally.runs) == (broken, 2)


@pytest.mark.parametrize("method", ["auto", "hardreset", "squash", "rebase", "replay"])
def test_no_method_lands_what_fails(plain_scene, tally, method):
    before = plain_scene.fork.tip()
    plain_scene.upstream.commit("Move on", {"theirs": "1"})
    plain_scene.configure(method=method, verify="test ! -f theirs")
    assert plain_scene.sync(expect="held")["cause"] == "verify-failed"
    assert plain_scene.fork.tip() == before
