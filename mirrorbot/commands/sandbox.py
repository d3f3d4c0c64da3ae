"""Turns `sandbox` settings into bubblewrap's arguments and a command's environment."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mirrorbot.errors import NeedsPerson
from mirrorbot.home import Home
from mirrorbot.settings.model import Config, Mirror, Sandbox

INSIDE = Path("/mirrorbot")
"""Where a confined command finds its own folder, the same in every run."""

_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "opt", "nix/store")
# The rest of /etc holds the machine's keys and other programs' tokens.
_ETC = (
    *("alternatives", "ld.so.*", "passwd", "group", "nsswitch.conf", "localtime", "timezone"),
    *("hostname", "hosts", "resolv.conf", "gai.conf", "protocols", "services", "mime.types"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates*", "crypto-policies"),
    *("pki/ca-trust", "pki/java", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf"),
    *("*-release", "debian_version", "locale.*", "terminfo", "fonts", "magic", "shells"),
    *("java*", "maven/m2.conf", "maven/logging", "python3*", "perl", "php", "R", "mono"),
)
_SEARCH_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
_ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_WAY_OUT = "or set `sandbox: off` to run upstream's code unconfined"


@dataclass(frozen=True)
class Confinement:
    settings: Sandbox
    is_off: bool = False
    private: tuple[Path, ...] = ()
    """Files and folders that stay hidden even inside a folder that commands may read."""

    @classmethod
    def of(cls, mirror: Mirror, config: Config, home: Home) -> "Confinement":
        if isinstance(mirror.sandbox, Sandbox):
            return cls(mirror.sandbox, private=tuple(_private_paths(config, home)))
        return cls(Sandbox(), is_off=True)

    def require_working(self) -> None:
        """Raise NeedsPerson unless a command could start in this sandbox."""
        if self.is_off:
            return
        trial = subprocess.run(
            [*self._bubblewrap(), "/bin/sh", "-c", ":"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={},
            check=False,
        )
        if trial.returncode:
            said = trial.stderr.decode(errors="replace").strip() or f"status {trial.returncode}"
            raise NeedsPerson(
                f"No command was run, since bubblewrap does not work here ({said}). "
                f"Allow it user namespaces, as docs/security.md shows, {_WAY_OUT}."
            )

    def seen_as(self, folder: Path) -> Path:
        """The name by which a command knows its own folder."""
        return folder if self.is_off else INSIDE

    def wrap(self, arguments: Sequence[str], folder: Path) -> list[str]:
        """The command line that runs `arguments` in `folder`'s checkout."""
        if self.is_off:
            return list(arguments)
        own = ["--bind", folder, INSIDE, "--chdir", INSIDE / "checkout"]
        return [*self._bubblewrap(folder / "tmp"), *map(str, own), *arguments]

    def environment(self, folder: Path) -> dict[str, str]:
        search_path = os.get_exec_path()
        if self.is_off:
            home, temporary = os.path.expanduser("~"), str(folder / "tmp")
        else:
            home, temporary = str(INSIDE / "home"), "/tmp"
            search_path = [each for each in search_path if self._shows(Path(each))]
        return {
            "PATH": os.pathsep.join(dict.fromkeys([*search_path, *_SEARCH_PATH])),
            "HOME": home,
            "TMPDIR": temporary,
            "LANG": "C.UTF-8",
            **self.settings.env,
        }

    def _bubblewrap(self, temporary: Path | None = None) -> list[str]:
        if not (program := shutil.which("bwrap")):
            raise NeedsPerson(
                "No command was run, since bubblewrap (bwrap) is not installed. "
                f"Install it, {_WAY_OUT}."
            )
        for key in ("readable", "writable"):
            for folder in getattr(self.settings, key):
                if not os.path.exists(folder):
                    raise NeedsPerson(
                        f"No command was run, since {folder} does not exist. "
                        f"Create it, or remove it from the sandbox's `{key}`."
                    )
        return [
            program,
            *_ISOLATION,
            *(["--share-net"] if self.settings.network else []),
            *("--proc", "/proc", "--dev", "/dev"),
            *(("--bind", str(temporary), "/tmp") if temporary else ("--tmpfs", "/tmp")),
            *self._mounts(),
        ]

    def _shared(self) -> dict[Path, str]:
        """Each of this machine's paths that a command sees, with the option that shows it."""
        etc = (path for glob in _ETC for path in sorted(Path("/etc").glob(glob)))
        found = (path for path in (*(Path("/", name) for name in _SYSTEM), *etc) if path.exists())
        system = [path for path in found if path not in self.private]
        return {
            **dict.fromkeys([*system, *self.settings.readable], "--ro-bind"),
            **dict.fromkeys(self.settings.writable, "--bind"),
        }

    def _hidden(self, shared: dict[Path, str]) -> Iterator[tuple[Path, bool]]:
        """Each place where something private would show, and whether it is a folder."""
        for private in {path.resolve() for path in self.private if os.path.exists(path)}:
            for path in shared:
                # Through a link such as /lib, one folder can show in several places.
                if path.resolve() in private.parents:
                    yield path / private.relative_to(path.resolve()), private.is_dir()

    def _mounts(self) -> list[str]:
        shared = self._shared()
        steps = {
            path: ["--tmpfs", str(path)] if is_folder else ["--ro-bind", os.devnull, str(path)]
            for path, is_folder in self._hidden(shared)
        }
        steps |= {path: [option, str(path), str(path)] for path, option in shared.items()}
        # A folder comes before what is inside it, so the narrower rule wins.
        return [argument for path in sorted(steps) for argument in steps[path]]

    def _shows(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in self._shared())


def has_commands(mirror: Mirror) -> bool:
    return bool(mirror.verify) or any(rule.run for rule in mirror.resolvers)


def _private_paths(config: Config, home: Home) -> Iterator[Path]:
    yield from (home.state, home.caches, Path(os.path.expanduser("~")))
    if config.file:
        yield from (config.file, config.file.parent, config.file.resolve().parent)
    if config.app and config.app.private_key_file:
        yield config.app.private_key_file
    keys = {mirror.signing_key for mirror in (config.defaults, *config.mirrors)}
    yield from (Path(key) for key in keys if key and os.path.isabs(key))
