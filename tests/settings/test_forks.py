"""Which file a fork runs by, and whether it inherited it."""

import pytest

from mirrorbot.errors import TryLater
from mirrorbot.settings.forks import Fork, discover_mirrors
from mirrorbot.settings.model import Method, Mirror
from mirrorbot.settings.problems import ConfigError
from tests.settings.forks_file import OURS, PULL, RESET, fork, read


def test_discovery_order():
    files = {}
    assert discover_mirrors(fork(files)) is None
    files[f"acme/.github/{PULL}"] = RESET
    assert discover_mirrors(fork(files))[0].method is Method.HARDRESET
    files["acme/x/.github/pull.yaml"] = RESET.replace("hardreset", "merge")
    assert discover_mirrors(fork(files))[0].method is Method.MERGE
    files[f"acme/x/{OURS}"] = "method: squash"
    assert discover_mirrors(fork(files))[0].method is Method.SQUASH


@pytest.mark.parametrize("text", ["", "# nothing", "rules: ["])
def test_a_broken_file_never_falls_back(text):
    with pytest.raises(ConfigError):
        discover_mirrors(fork({f"acme/x/{PULL}": text, f"acme/.github/{PULL}": RESET}))


def test_a_failed_fetch_is_not_a_missing_file():
    def fetch(repository, path):
        raise TryLater("rate limit")

    with pytest.raises(TryLater):
        discover_mirrors(Fork("acme/x", fetch=fetch))


@pytest.mark.parametrize(
    ("path", "theirs", "inherited"),
    [
        (PULL, RESET, True),
        (PULL, f"# edited since the fork was made\n{RESET}label: new", True),
        (".github/pull.yaml", RESET, True),
        (PULL, "rules: [", True),
        (PULL, RESET.replace("hardreset", "merge"), False),
        (PULL, RESET.replace("base: main", "base: dev"), False),
        ("README.md", RESET, False),
    ],
)
def test_a_reset_that_upstream_wrote_is_marked(path, theirs, inherited):
    (found,) = read(RESET, files={f"up/project/{path}": theirs})
    assert found.inherited is inherited


def test_our_own_format_can_be_inherited_too():
    text = "method: hardreset"
    assert read(text, OURS, files={f"up/project/{OURS}": text})[0].inherited
    assert read(text, OURS)[0].origin == "repository"


def test_a_reset_counts_as_inherited_while_the_parent_is_hidden():
    assert read("method: hardreset", OURS, parent=None)[0].inherited
    assert not read("method: hardreset\nupstream: up/project", OURS, parent=None)[0].inherited


def test_our_own_format_goes_over_the_operators_defaults():
    first, second = read(
        "method: merge\nchangelog: {mute: Docs}\ndefaults: {draft: yes}\n"
        "mirrors: [{fork: Acme/x}, {branch: dev, method: none}]",
        OURS,
        defaults=Mirror(labels="sync", changelog={"watch_words": "ABI"}),
    )
    assert [(m.name, m.method) for m in (first, second)] == [
        ("acme/x", "merge"),
        ("acme/x:dev", "none"),
    ]
    assert (second.draft, second.labels) == (True, ("sync",))
    assert (second.changelog.mute, second.changelog.watch_words) == (("Docs",), ("ABI",))


RISKY = {
    "resolvers": "[{paths: '*', take: upstream}]",
    "resolutions": "land-sure",
    "prune": "yes",
    "releases": "{tags: 'v*', branch: 'vendor/{tag}'}",
}
ALL_RISKY = "method: merge\n" + "".join(f"{key}: {value}\n" for key, value in RISKY.items())


@pytest.mark.parametrize(
    "origin",
    [
        {"files": {f"up/project/{OURS}": ALL_RISKY}},
        {"files": {f"up/project/{OURS}": "mirrors: ["}},
        {"ever_held": lambda *_: True},
        {"parent": None},
    ],
    ids=["current", "unreadable", "earlier", "hidden parent"],
)
def test_what_upstream_may_not_ask_falls_back_to_the_operators_choice(origin):
    (found,) = read(ALL_RISKY, OURS, defaults=Mirror(resolutions="off"), **origin)
    assert [getattr(found, key) for key in RISKY] == [(), "off", False, None]
    assert found.method is Method.MERGE
    assert all(f"`{key}`" in found.warnings[0] for key in RISKY)


@pytest.mark.parametrize("key", RISKY)
def test_a_key_that_upstream_added_to_an_edited_file_is_ignored_alone(key):
    (own,) = read(ALL_RISKY, OURS)
    (found,) = read(ALL_RISKY, OURS, files={f"up/project/{OURS}": f"{key}: {RISKY[key]}"})
    assert [each for each in RISKY if getattr(found, each) != getattr(own, each)] == [key]
    assert (len(own.warnings), len(found.warnings)) == (0, 1)
