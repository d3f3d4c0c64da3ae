"""Keeps the user's git settings away from the bot's git, but for those that reach a remote.

Git reads none of the user's config files. What the lists here allow is handed to it as variables.
"""

import os
import re
from collections.abc import Iterable

GitConfig = list[tuple[str, str]]

_ALLOWED_KEYS = re.compile(
    r"(credential|http|url|ssh)\..*|core\.(sshcommand|askpass|gitproxy)|lfs\..*\.access"
    # These two are for a remote that is a folder, and for the disk's safety.
    r"|safe\.directory|core\.fsync\w*"
)
_ALLOWED_VARIABLES = re.compile(
    r"GIT_(CONFIG_|EXEC_PATH|AUTHOR_|COMMITTER_|CEILING_|DISCOVERY_|HTTP_)"
    # Git's own, and those that people pass to their credential helpers, such as GIT_PASSWORD.
    r"|(?!GIT_PROTOCOL).*(SSH|SSL|PROXY|USER|LOGIN|PASS|TOKEN|_PAT$|SECRET|KEY|CREDENTIAL|AUTH)"
)
_NO_USER_FILES = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_PARAMETERS": "",
    "GIT_ATTR_NOSYSTEM": "1",
}


def foreign_variables() -> list[str]:
    """The variables of this process that git must not inherit, such as a hook's GIT_DIR."""
    return [name for name in os.environ if name.startswith("GIT_") and not _is_allowed(name)]


def _is_allowed(name: str) -> bool:
    traces_to_a_file = name.startswith("GIT_TRACE") and os.environ[name].startswith("/")
    return traces_to_a_file or bool(_ALLOWED_VARIABLES.match(name))


def read_config(listed: bytes) -> GitConfig:
    """Parse the output of `git config --list -z`, in which a key by itself means true."""
    entries = (entry.partition("\n") for entry in os.fsdecode(listed).split("\0")[:-1])
    return [(key, value if has_value else "true") for key, has_value, value in entries]


def allowed_config(config: GitConfig) -> GitConfig:
    """The credentials, proxies, certificates, URL rewrites and SSH commands."""
    return [(key, value) for key, value in config if _ALLOWED_KEYS.fullmatch(key)]


def isolated_environment(config: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Variables with which git has these settings and the repository's own, and no others."""
    return _NO_USER_FILES | _as_variables(config, 0)


def config_environment(config: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Variables that add these settings to the user's, and keep them out of arguments and files."""
    inherited = os.environ.get("GIT_CONFIG_COUNT", "")
    return _as_variables(config, int(inherited) if inherited.isdecimal() else 0)


def _as_variables(config: Iterable[tuple[str, str]], count: int) -> dict[str, str]:
    variables = {}
    for key, value in config:
        variables[f"GIT_CONFIG_KEY_{count}"] = key
        variables[f"GIT_CONFIG_VALUE_{count}"] = value
        count += 1
    return variables | {"GIT_CONFIG_COUNT": str(count)}
