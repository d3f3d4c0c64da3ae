"""Has git sign a commit with an SSH key or a GPG key, with no prompt."""

import os
import re
from collections.abc import Mapping, Sequence

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.environment import GitConfig
from mirrorbot.git.failures import gist
from mirrorbot.git.process import Watch
from mirrorbot.git.repository import Repository

_PATIENCE = 30.0
_PERSON = re.compile(r"(?P<NAME>[^<]*)<(?P<EMAIL>[^>]*)(?:.*> *(?P<DATE>\d+ [-+]\d{4})$)?")
# Git gives gpg no options of ours, and without this one gpg's agent would open a dialogue.
_GPG_WITHOUT_PROMPTS = '#!/bin/sh\nexec gpg --batch --no-tty --pinentry-mode error "$@"\n'


def write_signed(
    cache: Repository,
    key: str,
    tree: str,
    parents: Sequence[str],
    headers: Mapping[bytes, bytes],
    message: bytes,
) -> str:
    """Write a signed commit, and return its id.

    `key` is the absolute path of an SSH key, an SSH public key, or the name of a GPG key.
    """
    is_ssh = key.startswith(("/", "key::", "ssh-"))
    config: GitConfig = [("gpg.format", "ssh") if is_ssh else ("gpg.program", _gpg(cache))]
    if encoding := headers.get(b"encoding"):
        config.append(("i18n.commitEncoding", os.fsdecode(encoding)))
    finished = cache.attempt(
        *("commit-tree", f"--gpg-sign={key}", tree, *(f"-p{parent}" for parent in parents)),
        stdin=message,
        config=config,
        env={"SSH_ASKPASS_REQUIRE": "never", **_people(headers)},
        watch=Watch(_PATIENCE),
    )
    if not finished.status:
        return finished.output.decode().strip()
    said = f"no answer in {_PATIENCE:g} seconds" if finished.timed_out else gist(finished.errors)
    remedy = (
        "it must be an SSH private key that only this user can read and that has no passphrase, "
        "or a public key whose private half is in ssh-agent"
        if is_ssh
        else "there is no such file beside the config, so it must be a key in "
        "`gpg --list-secret-keys` that needs no passphrase, or whose passphrase gpg-agent holds"
    )
    raise MirrorbotError(f"Could not sign with `signing_key` {key} ({said}); {remedy}.")


def _gpg(cache: Repository) -> str:
    script = cache.path / "gpg-without-prompts"
    script.write_text(_GPG_WITHOUT_PROMPTS)
    script.chmod(0o700)
    return str(script)


def _people(headers: Mapping[bytes, bytes]) -> dict[str, str]:
    """The author and the committer, as the variables that `git commit-tree` reads."""
    variables: dict[str, str] = {}
    for role in ("committer", "author"):
        found = _PERSON.match(os.fsdecode(headers[role.encode()]))
        name, email, date = found.groups() if found else ("", "", None)
        variables |= {
            # Old histories have authors with no name or date, which git no longer writes.
            f"GIT_{role.upper()}_NAME": name if re.search(r"[^\s.,:;\"'\\]", name) else "unknown",
            f"GIT_{role.upper()}_EMAIL": email,
            f"GIT_{role.upper()}_DATE": f"@{date}" if date else variables["GIT_COMMITTER_DATE"],
        }
    return variables
