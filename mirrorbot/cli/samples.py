"""The made-up upstream and patched fork that `mirrorbot demo` syncs."""

from pathlib import Path

from mirrorbot.git.repository import Repository

_START = 1_767_225_600
_FILES = (
    "compiler/fusion.cc",
    "compiler/layout.cc",
    "data/shuffle.py",
    "data/records.py",
    "runtime/allocator.cc",
    "runtime/session.cc",
    "docs/ops.md",
)
# Each is a message, then the files that it edits.
_PATCH = ("Use huge pages on our own hardware", "runtime/allocator.cc")
_UPSTREAM_WORK = (
    ("[Compiler] Fuse chains of transposes", "compiler/fusion.cc"),
    ("[Data] Add a seed argument to shuffle", "data/shuffle.py"),
    ("Fix a heap buffer overflow when reading a truncated record", "data/records.py"),
    ("[Compiler] Prefer column-major layouts", "compiler/layout.cc"),
    ("Count freed blocks in the allocator's statistics", "runtime/allocator.cc"),
    ("Automated rollback of change 500000004", "compiler/layout.cc"),
    ("Remove Session.run_legacy\n\nBREAKING CHANGE: call Session.run.", "runtime/session.cc"),
    ("Internal change", "compiler/fusion.cc"),
    ("[Data] Deprecate the buffer_bytes argument", "data/shuffle.py"),
)


def build_samples(folder: Path) -> tuple[Path, Path]:
    """Upstream and the fork, which edit opposite ends of one file and so merge cleanly."""
    start = dict.fromkeys(_FILES, "\n".join(f"line {number}" for number in range(1, 11)))
    first = _commit(0, "Start the project", start)
    files, news = dict(start), []
    for number, (message, path) in enumerate(_UPSTREAM_WORK, 1):
        files[path] = start[path] if "rollback" in message else f"{files[path]}\nchange {number}"
        exported = f"{message}\n\nPiperOrigin-RevId: {500_000_000 + number}"
        news.append(_commit(number, exported, {path: files[path]}))
    patch = _commit(1, _PATCH[0], {_PATCH[1]: f"our patch\n{start[_PATCH[1]]}"})
    return _create(folder / "upstream.git", [first, *news]), _create(
        folder / "fork.git", [first, patch]
    )


def _commit(hour: int, message: str, files: dict[str, str]) -> str:
    def data(text: str) -> str:
        return f"data {len(text) + 1}\n{text}\n"

    person = f"Sample Author <author@example.invalid> {_START + 3600 * hour} +0000"
    edits = "".join(f"M 100644 inline {path}\n{data(text)}" for path, text in files.items())
    return f"commit refs/heads/main\ncommitter {person}\n{data(message)}{edits}"


def _create(path: Path, commits: list[str]) -> Path:
    path.mkdir(parents=True)
    repository = Repository(path)
    repository.output("init", "--quiet", "--bare", "--initial-branch=main")
    repository.output("fast-import", "--quiet", stdin="".join(commits).encode())
    return path
