"""The package works away from its checkout, templates and migrations included."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.real
CHECKOUT = Path(__file__).parents[2]


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_installed_copy(source, tmp_path):
    requirement = f"git+file://{CHECKOUT}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "dist", CHECKOUT)
        (requirement,) = Path("dist").glob("*.whl")
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "-q", "-c", CHECKOUT / "constraints.txt", requirement)

    printed = run("venv/bin/mirrorbot", "demo", "--into", "sample")
    assert "Changes by area" in printed
    assert "run_legacy is removed" in printed
    assert "synced" in printed
    again = ("sync", "sample/fork.git", "--upstream", "sample/upstream.git")
    assert "up-to-date" in run("venv/bin/mirrorbot", *again)
    assert "up-to-date" in run("venv/bin/mirrorbot", "status")
