"""The text of a first mirrorbot.yml."""

import json
import re

from mirrorbot.settings.model import Method, Mirror

_NEEDS_NO_QUOTES = re.compile(r"(?!(?i:null|true|false)$)[A-Za-z./~][\w./@:*-]*\w", re.ASCII)
_HEAD = """\
# Try it with `mirrorbot check --online`, then `mirrorbot sync --dry-run`.
mirrors:
"""
_TAIL = """\
    # keep: .github/workflows/**  # paths where the fork's own version stays
    # tags: v*                    # tags to copy
    # schedule: 1h                # for `mirrorbot serve`; a crontab line works too

# `mirrorbot digest` tells each of these what has arrived since last time.
digests:
  - markdown: digest.md
  # - slack_webhook: ${SLACK_WEBHOOK_URL}
"""


def starter_config(mirror: Mirror) -> str:
    lines = [
        f"  - fork: {_scalar(mirror.fork or '')}",
        _line("upstream", mirror.upstream, "owner/name", "by default, the fork's parent"),
        _line("branch", mirror.branch, "main", "by default, the fork's default branch"),
        _line("method", mirror.method, "", f"one of {', '.join(Method)}"),
    ]
    return _HEAD + "".join(f"{line}\n" for line in lines) + _TAIL


def _line(key: str, value: str | None, example: str, comment: str) -> str:
    setting = f"{key}: {_scalar(value)}" if value else f"# {key}: {example}"
    return f"    {setting:<28}  # {comment}"


def _scalar(text: str) -> str:
    text = text.replace("${", "$${")
    return text if _NEEDS_NO_QUOTES.fullmatch(text) else json.dumps(text, ensure_ascii=False)
