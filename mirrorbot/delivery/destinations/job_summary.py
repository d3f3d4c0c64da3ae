"""The summary of a GitHub Actions job."""

import os
from pathlib import Path

from mirrorbot.delivery.destinations.base import Destination, PostFailed
from mirrorbot.delivery.entries import Entry, marker
from mirrorbot.store.records import Post


class JobSummary(Destination):
    format = "markdown"

    def check(self) -> None:
        super().check()
        _summary_file()

    def send(self, part: Entry, post: Post) -> None:
        path = _summary_file()
        try:
            with path.open("a+b") as file:
                file.seek(0)
                if marker(post.key) not in file.read():
                    file.write(b"\n" + marker(post.key) + b"\n\n" + part["text"].encode())
        except OSError as error:
            raise PostFailed(f"Cannot write {path}: {error.strerror}.") from error


def _summary_file() -> Path:
    if not (name := os.environ.get("GITHUB_STEP_SUMMARY")):
        raise PostFailed("GITHUB_STEP_SUMMARY is not set; job_summary works only in Actions.")
    return Path(name)
