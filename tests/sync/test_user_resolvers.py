"""A mirror's own `resolvers`, by what ends up on the branch."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support.cli import invoke
from tests.support.commands import Tally, checkouts
from tests.support.needs import need_program
from tests.support.scene import LINES, PROPOSAL, Scene, edited

pytestmark = pytest.mark.thorough

FORKS, UPSTREAMS = edited(l3="ours", l15="also ours"), edited(l3="theirs")
JOIN = 'cat "$MIRRORBOT_FORK/$1" "$MIRRORBOT_UPSTREAM/$1" > "$1"'


@pytest.fixture
def scene(plain, tmp_path):
    """Both sides have changed line 3 of two files."""
    scene = Scene(plain, tmp_path, {"a.lock": LINES, "b.txt": LINES})
    scene.fork.commit("Patch", {"a.lock": FORKS, "b.txt": FORKS})
    scene.upstream.commit("Move on", {"a.lock": UPSTREAMS, "b.txt": UPSTREAMS})
    return scene


def resolutions(result):
    found = {each["path"]: each["resolution"] for each in result["conflicts"]}
    return {path: each and (each["rule"], each["trust"]) for path, each in found.items()}


@pytest.mark.parametrize("method", ["merge", "replay"])
def test_the_first_rule_that_matches_takes_its_side_under_any_method(scene, method):
    rules = [{"paths": "*.lock", "take": "upstream"}, {"paths": "*", "take": "union"}]
    scene.configure(method=method, resolutions="land-sure", resolvers=rules)
    result = scene.sync(expect="synced")
    assert resolutions(result) == {
        "a.lock": ("take-upstream", "sure"),
        "b.txt": ("take-union", "sure"),
    }
    assert scene.fork.repo.read("a.lock") + "\n" == UPSTREAMS
    assert scene.fork.repo.read("b.txt") + "\n" == edited(l3="ours\ntheirs", l15="also ours")


def test_a_deletion_can_be_taken_and_a_binary_file_has_no_union(plain, tmp_path):
    scene = Scene(plain, tmp_path, {"gone": LINES, "image": b"\0base"})
    scene.fork.commit("Patch", {"gone": FORKS, "image": b"\0ours"})
    scene.upstream.commit("Move on", {"gone": None, "image": b"\0theirs"})
    scene.configure(
        resolvers=[{"paths": "gone", "take": "upstream"}, {"paths": "*", "take": "union"}]
    )
    gone, image = scene.sync(expect="conflict")["conflicts"]
    assert (gone["resolution"]["trust"], gone["resolution"]["blob"]) == ("sure", None)
    assert (image["resolution"], "needs a text file" in image["note"]) == (None, True)


@pytest.mark.real
@pytest.mark.parametrize("method", ["merge", "squash", "rebase", "replay"])
def test_a_command_runs_once_after_the_other_rules_and_waits_for_review(scene, tmp_path, method):
    tally = Tally(tmp_path)
    command = f"{tally.count}; ! grep -q '<<<' b.txt && echo changed > b.txt && {JOIN}"
    rules = [{"paths": "*.lock", "run": command}, {"paths": "b.txt", "take": "fork"}]
    scene.configure(method=method, resolutions="land-sure", resolvers=rules, sandbox=tally.sandbox)
    scene.sync_writing_nothing("--dry-run", expect="waiting")
    assert tally.runs == 0
    result = scene.sync(expect="held")
    assert resolutions(result) == {"a.lock": ("run", "review"), "b.txt": ("take-fork", "sure")}
    assert scene.fork.repo.read("a.lock", PROPOSAL) + "\n" == FORKS + UPSTREAMS
    assert scene.fork.repo.read("b.txt", PROPOSAL) + "\n" == FORKS
    scene.wipe_disk()
    scene.sync_writing_nothing(expect="held")
    assert (tally.runs, checkouts()) == (1, [])


@pytest.mark.real
@pytest.mark.parametrize(
    ("command", "says"),
    [
        (f"{JOIN}; exit 1", "failed"),
        ("true", "did not write"),
        ('echo more >> "$1"', "markers"),
        ("sed -i '/^[<>]/d' \"$1\"", "markers"),
    ],
)
def test_a_command_that_does_not_resolve_leaves_the_file_for_a_person(scene, command, says):
    need_program("bwrap")
    rules = [
        {"paths": "a.lock", "run": f"echo the reason; {command}"},
        {"paths": "*", "take": "fork"},
    ]
    scene.configure(resolvers=rules)
    left, _ = scene.sync(expect="conflict")["conflicts"]
    assert left["resolution"] is None
    assert says in left["note"]
    assert "the reason" in left["note"]


@pytest.mark.real
def test_a_replay_runs_it_for_each_patch_and_verify_last_in_one_sync(scene, tmp_path):
    tally = Tally(tmp_path)
    scene.fork.commit("Patch again", {"a.lock": edited(FORKS, l3="ours again")})
    command = f'{tally.count}; sed -n 3p "$MIRRORBOT_FORK/$1" > "$1"'
    scene.configure(
        method="replay",
        resolutions="land-checked",
        resolvers=[{"paths": "a.lock", "run": command}, {"paths": "*", "take": "fork"}],
        verify=f"{tally.count}; grep -x 'ours again' a.lock",
        sandbox=tally.sandbox,
    )
    scene.sync(expect="synced")
    assert (scene.fork.repo.read("a.lock"), tally.runs) == ("ours again", 3)


@pytest.mark.real
def test_resolve_starts_with_the_commands_file_done(scene, tmp_path):
    need_program("bwrap")
    scene.configure(resolvers=[{"paths": "a.lock", "run": JOIN}])
    refs = scene.fork.repo.refs()
    invoke("resolve", scene.fork.name, "--into", tmp_path / "work")
    assert (tmp_path / "work/a.lock").read_text() == FORKS + UPSTREAMS
    assert "<<<<<<<" in (tmp_path / "work/b.txt").read_text()
    assert scene.fork.repo.refs() == refs


@pytest.mark.real
def test_resolve_here_runs_the_command_only_from_a_named_config(scene, tmp_path, monkeypatch):
    tally, clone = Tally(tmp_path), scene.clone()
    monkeypatch.chdir(clone.path)
    rules = [{"paths": "a.lock", "run": f"{tally.count}; {JOIN}"}]
    scene.configure(resolvers=rules, sandbox=tally.sandbox)
    clone.git("fetch", "-q", str(scene.upstream.repo), "main")
    subprocess.run(["git", "merge", "FETCH_HEAD"], capture_output=True, check=False)
    assert (invoke("resolve", "--here").exit_code, tally.runs) == (3, 0)
    invoke("resolve", "--here", "--config", "mirrorbot.yml")
    assert Path("a.lock").read_text() == FORKS + UPSTREAMS


@pytest.mark.real
def test_the_manuals_recipe_for_npm_works_offline(plain, tmp_path):
    need_program("bwrap")
    npm = Path(need_program("npm"))

    def project(*names):
        """The files of a project with a workspace for each name, as npm locks it."""
        folder = tmp_path / "-".join(("project", *names))
        files = {
            f"packages/{n}/package.json": json.dumps({"name": n, "version": "1.0.0"}) for n in names
        }
        files["package.json"] = json.dumps({"name": "app", "workspaces": ["packages/*"]})
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(content)
        options = ["--package-lock-only", "--offline", "--no-audit", f"--cache={tmp_path}/npm"]
        subprocess.run([npm, "install", *options], cwd=folder, check=True, capture_output=True)
        return files | {"package-lock.json": (folder / "package-lock.json").read_text()}

    scene = Scene(plain, tmp_path, project("core"))
    scene.fork.commit("Add ours", project("core", "ours"))
    scene.upstream.commit("Add theirs", project("core", "theirs"))
    page = (Path(__file__).parents[2] / "docs/verify-and-resolvers.md").read_text()
    recipes = YAML(typ="safe").load(re.search(r"```yaml\n(resolvers:.*?)```", page, re.S)[1])
    scene.configure(resolvers=recipes["resolvers"], sandbox={"readable": str(npm.parents[1])})
    assert resolutions(scene.sync(expect="proposed")) == {"package-lock.json": ("run", "review")}
    locked = scene.fork.repo.read("package-lock.json", PROPOSAL)
    assert json.loads(locked) == json.loads(project("core", "ours", "theirs")["package-lock.json"])


@pytest.mark.real
@pytest.mark.parametrize("blobless", [False, True])
def test_a_conflict_that_is_left_runs_the_command_once(github, tmp_path, blobless):
    tally, odd = Tally(tmp_path), b"-caf\xe9 $(x).lock"
    scene = Scene(github, tmp_path, {odd: LINES, "b.txt": LINES})
    scene.fork.commit("Patch", {odd: FORKS, "b.txt": FORKS})
    for number in range(4):
        scene.upstream.commit("Move on", {odd: edited(l3=f"theirs {number}")})
    scene.upstream.commit("Clash", {"b.txt": UPSTREAMS})
    rules = [{"paths": "*.lock", "run": f"{tally.count}; {JOIN}"}]
    scene.configure(resolvers=rules, sandbox=tally.sandbox, blobless=blobless)
    assert list(resolutions(scene.sync(expect="conflict")).values()) == [("run", "review"), None]
    scene.wipe_disk()
    scene.sync_writing_nothing(expect="conflict")
    assert tally.runs == 1
