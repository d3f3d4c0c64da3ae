"""The tutorial's commands run, and print what it shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.thorough

TUTORIAL = (Path(__file__).parents[1] / "docs/tutorial.md").read_text()


def test_each_step_prints_what_the_tutorial_shows():
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    blocks, printed = re.findall(r"```(sh|text)\n(.*?)```", TUTORIAL, re.S), ""
    assert len(blocks) > 8
    for kind, block in blocks:
        if kind == "text":
            for line in block.splitlines():
                assert " ".join(line.split()) in printed
            continue
        ran = subprocess.run(["bash", "-ec", block], env=env, capture_output=True, text=True)
        printed = " ".join(ran.stdout.split())
        assert ran.returncode == (3 if "main conflict" in printed else 0), ran.stdout + ran.stderr
        env["MIRRORBOT_HOME"] = str(Path("state").absolute())
