"""Each file in deploy/ passes its own validator, and fails it once a mistake is put in."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import need_program

pytestmark = pytest.mark.real

DEPLOY = Path(__file__).parents[2] / "deploy"
INSTALLED = Path(sys.executable).parent


def complaints(*command, warnings_count=False, **environment):
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    said = done.stdout + done.stderr
    return (
        f"{said}(status {done.returncode})" if done.returncode or (warnings_count and said) else ""
    )


def systemd(folder):
    units = sorted(folder.iterdir())
    for unit in units:
        unit.write_text(unit.read_text().replace("/opt/mirrorbot/bin", str(INSTALLED)))
    # It only warns of a key that it does not know.
    return complaints(need_program("systemd-analyze"), "verify", *units, warnings_count=True)


def github_actions(folder):
    need_program("shellcheck")  # Without it, actionlint skips the scripts.
    return complaints(need_program("actionlint"), folder / "mirrorbot.yml")


def docker(folder):
    (folder / "mirrorbot.env").touch()
    program, said = need_program("docker-compose"), ""
    for file in folder.glob("compose*.yml"):
        required = dict.fromkeys(re.findall(r"\$\{(\w+):\?", file.read_text()), "some-value")
        variables = required | {"MIRRORBOT_CONFIG": str(folder)}
        said += complaints(program, "-f", file, "config", "-q", warnings_count=True, **variables)
    return said


def kubernetes(folder):
    program = need_program(INSTALLED / "kubernetes-validate")
    return complaints(program, "--strict", *folder.glob("*.yml"))


@pytest.mark.parametrize(
    ("validate", "file", "right", "wrong"),
    [
        (systemd, "systemd/mirrorbot.service", "KillMode", "KilMode"),
        (systemd, "systemd/mirrorbot@.service", "oneshot", "one-shot"),
        (systemd, "systemd/mirrorbot-sync.timer", "=hourly", "=hourley"),
        (systemd, "systemd/mirrorbot-digest.timer", "=hourly", "=29:00"),
        (github_actions, "github-actions/mirrorbot.yml", "steps.app.", "steps.apps."),
        (docker, "docker/compose.yml", "read_only", "readonly"),
        (kubernetes, "kubernetes/cronjob.yml", "runAsNonRoot", "runAsNotRoot"),
    ],
)
def test_it_is_valid_and_a_mistake_is_caught(tmp_path, validate, file, right, wrong):
    copy = shutil.copytree(DEPLOY, tmp_path / "deploy") / file
    assert validate(copy.parent) == ""
    copy.write_text(copy.read_text().replace(right, wrong))
    assert wrong.strip("=.").removeprefix("steps.") in validate(copy.parent)
