"""What the checkout that a command is run in says about itself."""

from pathlib import Path

from mirrorbot.git.process import run_git


def remotes_of(folder: Path) -> dict[str, str]:
    """Each remote's URL by name, with local paths made absolute. Empty outside a checkout."""
    listed = run_git(folder, ["config", "--local", "-z", "--get-regexp", r"^remote\..*\.url$"])
    top = run_git(folder, ["rev-parse", "--show-toplevel"]).output.decode(errors="replace")
    remotes: dict[str, str] = {}
    for entry in filter(None, listed.output.decode(errors="replace").split("\0")):
        key, _, url = entry.partition("\n")
        if ":" not in url.partition("/")[0]:
            url = str((folder / top.rstrip("\n") / url).resolve())
        remotes.setdefault(key.removeprefix("remote.").removesuffix(".url"), url)
    return remotes
