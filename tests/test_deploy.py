"""What the files in deploy/ run. tests/real/test_deploy.py gives them to their validators."""

import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from mirrorbot.cli import cli
from mirrorbot.settings.load import load_config

TOP = Path(__file__).parents[1]
DEPLOY = TOP / "deploy"


def documents(name):
    return list(YAML(typ="safe").load_all(DEPLOY / name))


def pods():
    jobs = [each for each in documents("kubernetes/cronjob.yml") if each["kind"] == "CronJob"]
    return [job["spec"]["jobTemplate"]["spec"]["template"]["spec"] for job in jobs]


def workflow_step(name):
    steps = documents("github-actions/mirrorbot.yml")[0]["jobs"]["sync"]["steps"]
    return next(step for step in steps if step.get("name") == name)


def cron_command(command):
    lines = (DEPLOY / "cron/mirrorbot").read_text().splitlines()
    return next(line for line in lines if f"$(mirrorbot {command}" in line).split(maxsplit=6)[6]


@pytest.fixture
def run_when_mirrorbot_exits(tmp_path):
    def run(status, script):
        program = tmp_path / "mirrorbot"
        program.write_text(f'#!/bin/sh\necho "ran $1 with $A_SECRET"\nexit {status}\n')
        program.chmod(0o755)
        (tmp_path / "mirrorbot.env").write_text("A_SECRET=its-variables\n")
        command = ["sh", "-c", script.replace("/etc/mirrorbot", str(tmp_path))]
        path = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
        return subprocess.run(command, env=path, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(("status", "fails"), [(0, False), (1, True), (2, True), (3, False)])
def test_only_a_failure_fails_the_job(run_when_mirrorbot_exits, status, fails):
    pod = run_when_mirrorbot_exits(status, pods()[0]["containers"][0]["command"][-1])
    step = run_when_mirrorbot_exits(status, "set -e\n" + workflow_step("Sync")["run"])
    assert bool(pod.returncode) == bool(step.returncode) == fails
    assert ("::warning::" in step.stdout) == (status == 3)
    mail = run_when_mirrorbot_exits(status, cron_command("sync")).stdout
    assert mail == ("mirrorbot sync failed: ran sync with its-variables\n" if fails else "")


def test_the_containers_arguments_are_ones_that_mirrorbot_takes():
    service = documents("docker/compose.yml")[0]["services"]["mirrorbot"]
    for name, *arguments in (service["command"], pods()[1]["containers"][0]["args"]):
        assert cli.get_command(None, name).make_context(name, arguments).args == []


def test_every_timer_leaves_digests_to_their_own_schedules():
    cron = (DEPLOY / "cron/mirrorbot").read_text()
    job = documents("kubernetes/cronjob.yml")[-1]
    assert re.search(r"(?m)^0 \* \* \* \* .*mirrorbot digest --due", cron)
    assert job["spec"]["schedule"] == "0 * * * *"
    assert pods()[1]["containers"][0]["args"] == ["digest", "--due"]
    assert "OnCalendar=hourly" in (DEPLOY / "systemd/mirrorbot-digest.timer").read_text()
    assert "OPTIONS_digest=--due" in (DEPLOY / "systemd/mirrorbot@.service").read_text()


def test_the_image_is_given_all_that_the_package_is_built_from():
    lines = (DEPLOY / "docker/Dockerfile").read_text().splitlines()
    copied = {name for line in lines if re.match("COPY [^-]", line) for name in line.split()[1:-1]}
    sent = re.findall(r"(?m)^!(.*)", (DEPLOY / "docker/Dockerfile.dockerignore").read_text())
    project = tomllib.loads((TOP / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {project["project"]["readme"], *wheel["packages"], *wheel["force-include"]}
    assert copied == set(sent) == needed | {"pyproject.toml", "constraints.txt"}


def test_state_outlives_each_run_and_belongs_to_the_user_who_runs():
    dockerfile = (DEPLOY / "docker/Dockerfile").read_text()
    home = re.search(r"MIRRORBOT_HOME=(\S+)", dockerfile)[1]
    user = int(re.search(r"(?m)^USER (\d+)", dockerfile)[1])
    assert user > 0
    assert f"home:{home}" in documents("docker/compose.yml")[0]["services"]["mirrorbot"]["volumes"]
    for pod in pods():
        mounts = {each["mountPath"]: each["name"] for each in pod["containers"][0]["volumeMounts"]}
        volume = next(each for each in pod["volumes"] if each["name"] == mounts[home])
        assert volume["persistentVolumeClaim"] == {"claimName": "mirrorbot-home"}
        assert pod["securityContext"]["runAsUser"] == pod["securityContext"]["fsGroup"] == user


def test_the_workflow_runs_only_with_a_state_repository_as_its_header_suggests(monkeypatch):
    def guard():
        return subprocess.run(["sh", "-c", workflow_step("Check that the state is kept")["run"]])

    Path("mirrorbot.yml").write_text("mirrors: [acme/jax]\n")
    assert guard().returncode == 2

    workflow = (DEPLOY / "github-actions/mirrorbot.yml").read_text()
    Path("mirrorbot.yml").write_text(re.search(r"# +(state_repository: .*)", workflow)[1])
    monkeypatch.setenv("GITHUB_REPOSITORY", "acme/bot")
    assert guard().returncode == 0
    assert load_config("mirrorbot.yml").state_repository == "acme/bot"
    assert "actions/cache" not in workflow
