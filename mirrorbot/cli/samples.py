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
_LEGACY = "  void run_legacy();\n"
_SESSION = f"class Session {{\n  void run();\n{_LEGACY}}};"
_OUR_DEVICE = "void warm_up(Session& session) {\n  session.run_legacy();\n}"
# Each is a message, then the file that it edits.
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
    """Create upstream and the fork, and return their paths.

    The fork calls a method that upstream removes. It also took one of upstream's changes early,
    which conflicts with upstream's next edit to that file.
    """
    start = dict.fromkeys(_FILES, "\n".join(f"line {number}" for number in range(1, 11)))
    start["runtime/session.cc"] = _SESSION
    first = _commit(0, "Start the project", start)
    files, news = dict(start), []
    for number, (message, path) in enumerate(_UPSTREAM_WORK, 1):
        files[path] = start[path] if "rollback" in message else f"{files[path]}\nchange {number}"
        if "run_legacy" in message:
            files[path] = start[path].replace(_LEGACY, "")
        exported = f"{message}\n\nPiperOrigin-RevId: {500_000_000 + number}"
        news.append(_commit(number, exported, {path: files[path]}))
    patched = {
        "data/shuffle.py": f"{start['data/shuffle.py']}\nchange 2",
        "runtime/allocator.cc": f"our patch\n{start['runtime/allocator.cc']}",
        "vendor/device.cc": _OUR_DEVICE,
    }
    patch = _commit(1, "Support our own hardware", patched)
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
