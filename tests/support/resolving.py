"""A conflict, and a person who resolves it."""

import os
import subprocess

from tests.support.cli import invoke
from tests.support.scene import edited

# A person has a credential helper.
_SIGNED_IN = {
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "credential.helper",
    "GIT_CONFIG_VALUE_0": '!printf "username=x\\npassword=%s\\n" "${GITEA_TOKEN:-$GITHUB_TOKEN}" #',
}


def clash(scene):
    ours = scene.fork.commit("Our first line", {"code.txt": edited(l1="ours")})
    clean = scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    theirs = scene.upstream.commit("Their first line", {"code.txt": edited(l1="theirs")})
    scene.upstream.commit("Add a lexer", {"lexer.txt": "1"})
    return ours, clean, theirs


def follow_instructions(scene, *flags, content):
    """Resolves as a person would, running the very commands that were printed."""
    folder = scene.folder / f"resolve-{len(list(scene.folder.iterdir()))}"
    laid_out = invoke("resolve", scene.fork.name, "--into", folder, *flags)
    assert laid_out.exit_code == 0, laid_out.stderr
    marked = (folder / "code.txt").read_text()
    assert "<<<<<<<" in marked
    (folder / "code.txt").write_text(content or marked)
    commands = [line for line in laid_out.stdout.splitlines() if line.startswith(("  cd", "  git"))]
    script = "\n".join(["export GIT_EDITOR=true", *commands])
    ran = subprocess.run(["sh", "-ec", script], env=os.environ | _SIGNED_IN, capture_output=True)
    assert ran.returncode == 0, ran.stderr
    return marked
