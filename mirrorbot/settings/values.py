"""The kinds of value that settings take, with their checks and their friendly spellings.

A check's message continues a sentence that starts with the key, and never quotes the value.
"""

import re
from collections.abc import Callable, Iterable
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, SecretStr, WithJsonSchema

from mirrorbot.settings.problems import closest
from mirrorbot.settings.repositories import is_pattern
from mirrorbot.settings.schedule import Schedule, parse_duration, parse_zone

_Item = TypeVar("_Item")
_LONGEST_TEXT = 4096
_LONGEST_COMMAND = 20_000
_MOST_WILDCARDS = 5
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")
_BAD_REF = re.compile(r"[\s~^:?*\[\\]|\.\.|@\{|//|^[-+/.]|/\.|\.lock(/|$)|[/.]$|^(@|HEAD)$")
_REF_RULES = (
    "no spaces, `..` or any of ~ ^ : \\, no - + . or / at the start and no . or / at the end"
)
_SCHEMES = ("https", "http", "ssh", "git", "file", "git+ssh")


def _text(text: str) -> str:
    text = text.strip()
    if not text:
        raise ValueError("is empty; give it a value or remove it")
    if len(text) > _LONGEST_TEXT:
        raise ValueError(f"must be {_LONGEST_TEXT} characters or fewer")
    if _CONTROL.search(text):
        raise ValueError("holds a line break or an invisible character; type it again")
    return text


def branch_name(name: str) -> str:
    name = name.removeprefix("refs/heads/")
    if "\uff1a" in name:
        raise ValueError("holds a full-width colon; replace it with a plain one (:)")
    if "*" in name:
        raise ValueError("names one branch, so it cannot hold a *")
    if not name or _BAD_REF.search(name):
        raise ValueError(f"is not a valid branch name: it may have {_REF_RULES}")
    return name


def _release_branch(pattern: str) -> str:
    if pattern.count("{tag}") != 1 or re.search("[{}]", pattern.replace("{tag}", "")):
        raise ValueError('needs {tag} once and nothing else in braces, as in "vendor/{tag}"')
    if branch_name(pattern).startswith("mirrorbot/"):
        raise ValueError("may not start with mirrorbot/, where the bot keeps its proposals")
    return branch_name(pattern)


def _few_wildcards(glob: str) -> str:
    # Each one multiplies the time that a failing match can take.
    if len(re.findall(r"\*+", glob)) > _MOST_WILDCARDS:
        raise ValueError(f"may have {_MOST_WILDCARDS} wildcards at most; split it into several")
    return glob


def _ref_glob(glob: str) -> str:
    plain = re.sub(r"[*?]|\[[!^]?[\w.-]+\]", "x", glob.removeprefix("!"))
    if not plain or _BAD_REF.search(plain):
        raise ValueError(f"is not a valid name or glob: it may have {_REF_RULES}")
    return glob


def _branch_mapping(mapping: str) -> str:
    source, colon, target = (part.strip() for part in mapping.partition(":"))
    _ref_glob(source)
    if colon and source.startswith("!"):
        raise ValueError("excludes by upstream's name alone, as in !release/old-*")
    if colon:
        branch_name(target.replace("*", "x"))
        if target.count("*") != min(source.count("*"), 1):
            raise ValueError("needs a * on both sides or on neither, as in release/*:vendor/*")
    return source + colon + target


def _including_some(globs: tuple[str, ...]) -> tuple[str, ...]:
    if globs and all(glob.startswith("!") for glob in globs):
        raise ValueError('has only exclusions; say what to take too, as in ["*", "!*-rc*"]')
    return globs


def _target(value: Any) -> str | tuple[str, ...] | None:
    """Take one revision as it is, and several as tag globs."""
    items = _listed(value)
    if not isinstance(items, list | tuple) or not all(isinstance(each, str) for each in items):
        raise ValueError("must be a commit, tag, date or last-clean, or a list of tag globs")
    if value == "" or (len(items) == 1 and not items[0].startswith("!")):
        return _revision(_few_wildcards(_text("".join(items))))
    if "last-clean" in items:
        raise ValueError("takes last-clean by itself; a list holds only tag globs")
    return _including_some(tuple(_ref_glob(_few_wildcards(_text(each))) for each in items)) or None


def _revision(revision: str) -> str:
    if revision.startswith("-") or ".." in revision:
        raise ValueError("must be one commit, tag, tag glob or date, or last-clean")
    return revision


def _path_glob(glob: str) -> str:
    """Refuses what `.gitignore` syntax would take without complaint and never match."""
    if glob.startswith(("-", ":", "#")) or ".." in glob.split("/") or glob == "!":
        raise ValueError("must be a glob inside the repository, such as docs/** or /#name")
    if re.search(r"\\(\w|\.|\*\*|$)", glob):
        raise ValueError("must have / between folders")
    if re.search(r", |\{[^{}]*,[^{}]*\}", glob):
        raise ValueError("must list each glob by itself, as in [docs/**, README.md]")
    if any(low > high for low, high in re.findall(r"\[[^\]]*?(.)-([^\]])", glob)):
        raise ValueError("has a range that runs backwards; write it as [a-z]")
    return glob.removeprefix(".") if glob.startswith("./") else glob


def _repository(repository: str) -> str:
    scheme, is_url, rest = repository.partition("://")
    if re.match(r"-|[\w+.-]+::|(fork|upstream)[:\uff1a]|[\w.-]+@-", repository):
        raise ValueError("must be owner/name, a git URL or a path")
    if is_url and (scheme.lower() not in _SCHEMES or not rest or rest.startswith("-")):
        raise ValueError(f"must be a URL that starts with one of: {', '.join(_SCHEMES)}")
    if is_url and re.match(r"[^/@]*:[^/@]*[^/@0-9\]][^/@]*/.*@", rest):
        raise ValueError("has a / in its password; use fork_token or upstream_token instead")
    if "*" in repository and not is_pattern(repository):
        raise ValueError("may hold a * only in the form owner/pattern, such as acme/*")
    return repository


def _one_repository(repository: str) -> str:
    if is_pattern(repository):
        raise ValueError("must be one repository; only `fork` can be a pattern")
    return repository


def _web_address(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.username is not None:
        raise ValueError("must be an address such as https://git.example.com, with no password")
    return url.rstrip("/")


def _slack_id(text: str) -> str:
    if not re.fullmatch(r"[UWS][A-Z0-9]{2,30}", text):
        raise ValueError(
            "must be Slack's id of a user (U024BE7LH) or a group (S0614TZR7), one to an item; "
            "a name or @handle cannot be mentioned"
        )
    return text


def _secret(secret: Any) -> Any:
    # A secret read from a file or pasted into a form often ends in a line break.
    return _required(secret.strip()) if isinstance(secret, str) else secret


def _command(command: str) -> str:
    _required(command := command.strip())
    if len(command) > _LONGEST_COMMAND:
        raise ValueError(f"must be {_LONGEST_COMMAND:,} characters or fewer; move it to a script")
    if _CONTROL.search(re.sub(r"[\n\t]", " ", command)) or "\xa0" in command:
        raise ValueError("holds a non-breaking space or an invisible character; type it again")
    if command.lower() in ("yes", "on", "no", "off"):
        raise ValueError("must be a shell command, such as `make test`, or null for none")
    return command


def _person(person: str) -> str:
    found = re.fullmatch(r"([^<>]*\w[^<>]*)<\s*([^<>\s@]+@[^<>\s]+)\s*>", person)
    if not found:
        raise ValueError("must be a name and an address, as in Sync Bot <bot@example.com>")
    return f"""{found[1].strip().strip('"')} <{found[2]}>"""


def _signing_key(key: Any) -> Any:
    if "PRIVATE KEY" in str(key):
        raise ValueError("must not be the private key itself; save it in a file and give the path")
    if str(key).strip().startswith("-") or is_off(key) or str(key).lower() in ("yes", "on", "true"):
        raise ValueError("must be the path of an SSH key, the id of a GPG key, or null for none")
    return key


def _environment(variables: dict[str, str]) -> dict[str, str]:
    if not all(re.fullmatch(r"[A-Za-z_][^=\s\0]*", name) for name in variables):
        raise ValueError("must have names such as GOFLAGS, each written as `NAME: value`")
    if any("\0" in value for value in variables.values()):
        raise ValueError("cannot hold a NUL character")
    return variables


def is_off(value: Any) -> bool:
    """Whether it is one of YAML's ways of saying no."""
    return str(value).strip().lower() in ("off", "no", "false")


def _required(value: Any) -> Any:
    if value == "":
        raise ValueError("is empty; give it a value or remove it")
    return value


def _duration(value: Any) -> Any:
    return value if isinstance(value, timedelta) else parse_duration(str(value).strip())


def _positive(duration: timedelta) -> timedelta:
    if duration <= timedelta():
        raise ValueError("must be longer than zero")
    return duration


def _listed(value: Any) -> Any:
    if value in ("", None):
        return ()
    return (value,) if isinstance(value, str) else value


def _people(value: Any) -> Any:
    """Names as they are typed on a forge: `@ada, grace`. Blank items are left out."""
    names = _listed(value)
    if not isinstance(names, list | tuple) or not all(isinstance(n, str | None) for n in names):
        return names
    return re.findall(r"[^\s,@]+", " ".join(filter(None, names)))


def _passing(check: Callable[[str], object]) -> AfterValidator:
    def keep(text: str) -> str:
        check(text)
        return text

    return AfterValidator(keep)


def one_of(choices: Iterable[str]) -> BeforeValidator:
    """Takes `HardReset` and `hard-reset` for `hardreset`."""
    known = [str(choice) for choice in choices]
    spelt = {choice.replace("-", ""): choice for choice in known}

    def choose(value: Any) -> str:
        word = re.sub(r"[\s_-]", "", str(value)).lower()
        if word in spelt:
            return spelt[word]
        meant = closest(word, known)
        advice = f"; did you mean `{meant}`?" if meant else ""
        raise ValueError(f"must be one of {', '.join(known)}{advice}")

    return BeforeValidator(choose)


Text = Annotated[str, AfterValidator(_text)]
BranchName = Annotated[Text, AfterValidator(branch_name)]
ReleaseBranch = Annotated[Text, AfterValidator(_release_branch)]
_Glob = Annotated[Text, AfterValidator(_few_wildcards)]
BranchMapping = Annotated[_Glob, AfterValidator(_branch_mapping)]
RefGlob = Annotated[_Glob, AfterValidator(_ref_glob)]
Target = Annotated[str | tuple[str, ...] | None, BeforeValidator(_target)]
PathGlob = Annotated[_Glob, AfterValidator(_path_glob)]
Repositories = Annotated[Text, AfterValidator(_repository)]
Repository = Annotated[Repositories, AfterValidator(_one_repository)]
WebAddress = Annotated[Text, AfterValidator(_web_address)]
SlackId = Annotated[Text, AfterValidator(_slack_id)]
ScheduleText = Annotated[Text, _passing(Schedule.parse)]
ZoneName = Annotated[Text, _passing(parse_zone)]
Command = Annotated[str, AfterValidator(_command)]
Environment = Annotated[
    dict[str, str], BeforeValidator(lambda value: value or {}), AfterValidator(_environment)
]
Person = Annotated[Text, AfterValidator(_person)]
SigningKey = Annotated[Text, BeforeValidator(_signing_key)]
Secret = Annotated[SecretStr, BeforeValidator(_secret)]
FilePath = Annotated[Path, BeforeValidator(lambda v: _text(v) if isinstance(v, str) else v)]
Duration = Annotated[
    timedelta,
    BeforeValidator(_duration),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"const": 0}], "examples": ["10m", "7d"]}),
]
Period = Annotated[Duration, AfterValidator(_positive)]
Many = Annotated[tuple[_Item, ...], BeforeValidator(_listed)]
RefGlobs = Annotated[Many[RefGlob], AfterValidator(_including_some)]
BranchMappings = Annotated[Many[BranchMapping], AfterValidator(_including_some)]
People = Annotated[tuple[Text, ...], BeforeValidator(_people)]
