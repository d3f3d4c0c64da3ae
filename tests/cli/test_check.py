import json
from pathlib import Path

import pytest

from tests.support.cli import invoke
from tests.support.repos import Repo, run_git

PULL = ".github/pull.yml"
RESET = "rules:\n  - base: main\n    upstream: upstream:main\n    mergeMethod: hardreset\n"


def write(text, name="mirrorbot.yml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def test_a_valid_file_is_shown_as_understood_with_its_warnings():
    write(
        "mirrors:\n"
        "  - {fork: acme/x, upstream: 'https://u:hunter22@example.com/x', branch: 2.10}\n"
        "digests:\n"
        "  - slack_webhook: ${SLACK_WEBHOOK_URL}\n"
        "    mirrors: acme/typo\n"
        "    template: gone.j2\n"
    )
    result = invoke("check")
    assert result.exit_code == 0
    assert result.stdout.splitlines() == [
        "acme/x\t2.10\thttps://example.com/x\t(default)\tauto",
        "Digest: slack_webhook:SLACK_WEBHOOK_URL",
        "mirrorbot.yml is valid.",
    ]
    for warning in (":4: SLACK_WEBHOOK_URL is not set", ":5: an item of", ":6: `template` does"):
        assert f"warning: mirrorbot.yml{warning}" in result.stderr


def test_pull_format_names_missing_and_unknown_keys():
    result = invoke("check", write(RESET.replace("base", "target"), "pull.yaml"))
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.splitlines()[1:] == [
        "pull.yaml:2: missing key `base`; add it to this entry",
        "pull.yaml:2: unknown key `target`; did you mean `base`?",
    ]


def test_a_forks_config_is_found_and_read_for_the_checkouts_origin():
    run_git(Path.cwd(), "init", "-q")
    run_git(Path.cwd(), "remote", "add", "origin", "https://github.com/acme/x.git")
    write(RESET, PULL)
    assert "acme/x\tmain\tupstream/x\tmain\thardreset" in invoke("check").stdout
    assert "no rule" in invoke("check", "--fork", "upstream/x").stderr


def test_a_forks_config_is_held_to_the_rules_for_strangers():
    path = write("upstream: https://git.example.com/a/b", ".github/mirrorbot.yml")
    assert "allowed_hosts" in invoke("check", path).stderr
    assert invoke("check", path, "--allow-host", "git.example.com").exit_code == 0


def test_offline_it_says_what_it_did_not_read():
    result = invoke("check", write("_extends: org/shared", "pull.yml"))
    assert result.exit_code == 0
    assert "org/shared, which only --online reads" in result.stderr
    assert "no rule" not in result.stderr


@pytest.mark.parametrize("arguments", [[], ["gone.yml"], ["."], [".github/pull.yml"]])
def test_no_file(arguments):
    assert invoke("check", *arguments).exit_code == 2


def test_online_tries_every_mirror_and_variable(tmp_path):
    upstream = Repo.create(tmp_path / "up.git")
    upstream.commit("Start")
    upstream.clone(tmp_path / "fork.git")
    good = "defaults: {upstream: up.git}\nmirrors:\n  - fork.git\n"
    assert invoke("check", "--online", write(good)).exit_code == 0
    write(good + "  - {fork: fork.git, branch: gone}\ndigests:\n  - slack_webhook: ${NO_HOOK}")
    result = invoke("check", "--online")
    assert (result.exit_code, "is valid" in result.stdout) == (1, False)
    assert "fork.git:gone: Branch gone was not found" in result.stderr
    assert "needs NO_HOOK" in result.stderr


@pytest.fixture
def patched_fork(github, tmp_path):
    """Makes a fork with a commit of its own, behind an upstream that had these files."""

    def make(files, *, later=None):
        source = Repo.create(tmp_path / "source.git")
        source.commit("Start", {"a": "1", **files})
        upstream = github.create("upstream/project", source)
        fork = github.fork(upstream, "acme/project")
        fork.commit("Our patch", {"ours": "1"})
        upstream.commit("Move on", later or {"a": "2"})
        return upstream, fork

    return make


def sync_outcome(fork, text):
    result = invoke("sync", "--config", write(text, PULL), fork.name, "--json")
    (only,) = json.loads(result.stdout)["results"]
    return only["outcome"]


@pytest.mark.parametrize("later", [None, {PULL: "rules: []"}], ids=["current", "since replaced"])
def test_an_inherited_reset_is_held(patched_fork, later):
    _, fork = patched_fork({PULL: RESET}, later=later)
    before = fork.tip()
    assert (sync_outcome(fork, RESET), fork.tip()) == ("held", before)


def test_the_forks_own_reset_is_followed_through_extends(patched_fork, github, tmp_path):
    upstream, fork = patched_fork({})
    shared = Repo.create(tmp_path / "shared.git")
    shared.commit("Share rules", {PULL: RESET})
    github.create("acme/shared", shared)
    # Folders of the checkout must not pass for the repositories that the file names.
    Path("acme/shared").mkdir(parents=True)
    Path("upstream/project").mkdir(parents=True)
    assert (sync_outcome(fork, "_extends: shared"), fork.tip()) == ("synced", upstream.tip())
    assert invoke("check", "--online", "--fork", fork.name).exit_code == 0


def test_no_owner_passes_for_the_unknown_fork():
    rules = "rules:\n- {base: a, upstream: 'owner:a'}\n- {base: b, upstream: 'OWNER/NAME:b'}\n"
    result = invoke("check", write(rules + "- {base: c, upstream: c}", "pull.yml"))
    assert [line.split("\t")[0] for line in result.stdout.splitlines()[:-1]] == [
        "OWNER/NAME:a",
        "OWNER/NAME:b",
    ]
    assert "pull.yml:4: this rule is skipped" in result.stderr


def test_it_shows_what_runs_and_lands_and_no_secret(monkeypatch, tmp_path):
    monkeypatch.setenv("LICENCE", "a-licence-key")
    config = """
        mirrors:
          - fork: acme/x
            resolutions: no
            resolvers: [{paths: [a, b], take: Union}]
            verify: |
              unlock ${LICENCE}
              make
            sandbox: {readable: tools, env: {MODE: quick}}
    """
    assert invoke("check", write(config)).stdout.splitlines()[1:-1] == [
        "acme/x:",
        "  resolutions: off",
        "  resolvers: paths a, b; take union",
        "  verify: unlock *** ⏎ make",
        f"  sandbox: readable {tmp_path}/tools; env MODE",
    ]
