"""`sync`, `digest` and `status` around the store and the outbox."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.shell_completion import ShellComplete

from mirrorbot.cli import cli
from mirrorbot.cli.options import new_context, read_config
from mirrorbot.delivery.pruning import prune
from mirrorbot.home import Home
from tests.fakes.slack import TOKEN, WEBHOOK_PATH
from tests.support.cli import COMMAND, invoke
from tests.support.digests import entries, open_store, short

DAY = 24 * 3600


@pytest.fixture
def arrived(office):
    office.add_fork()
    office.ship("Teach <!channel> and <@U123> about <https://evil.invalid|tuples> @here")
    return office


def test_a_failed_post_is_kept_shown_and_fails_no_sync_or_other_destination(arrived, slack):
    arrived.config["digests"].insert(0, {"slack_webhook": slack.webhook, "after_sync": True})
    slack.faults.extend(["500", "500"])

    said = arrived.run("sync").output + arrived.run("digest", status=1).output
    assert "HTTP 500" in said
    assert len(entries()) == 1
    assert len(slack.requests) == 2
    [delivery] = json.loads(arrived.run("status", "--json").stdout)["deliveries"]
    assert (delivery["pending"], delivery["attempts"]) == (1, 2)
    assert "1 post waiting" in arrived.run("status").stdout
    assert WEBHOOK_PATH not in said
    assert WEBHOOK_PATH.encode() not in Path("home/mirrorbot.db").read_bytes()

    arrived.run("digest", "--retry")
    arrived.run("digest")
    assert slack.text.count("Teach &lt;!channel&gt;") == len(slack.messages) == 1
    assert json.loads(arrived.run("status", "--json").stdout)["deliveries"] == []


def test_a_killed_digest_is_picked_up_at_once_where_it_stopped(arrived, slack):
    bot = {"slack_channel": "#forks", "slack_token": TOKEN, "slack_api_url": slack.api_url}
    arrived.config["digests"] = [bot]
    arrived.run("sync")

    said = []

    def second_digest_then_kill():
        said.append(invoke("digest").stderr)
        process.kill()
        return "hang"

    slack.faults.extend([None, second_digest_then_kill])
    process = subprocess.Popen([*COMMAND, "digest"])
    assert process.wait(60) == -9
    assert len(slack.requests) == 2
    assert "another run is sending" in said[0]

    arrived.run("digest")
    summary, areas = slack.messages
    assert (summary.thread, areas.thread) == (None, summary.ts)
    assert "Teach" in areas.text
    assert not list(Path("home/leases").iterdir())


def test_a_slack_preview_can_be_read_or_taken_as_payloads(arrived, slack):
    arrived.config["digests"] = [{"slack_webhook": slack.webhook}]
    arrived.run("sync")

    result = arrived.run("digest", "--dry-run")
    assert "• Teach <!channel> and" in result.stdout
    assert "Found no state" in result.stderr
    [preview] = json.loads(arrived.run("digest", "--dry-run", "--json").stdout)["previews"]
    assert slack.requests == []

    arrived.run("digest")
    assert [message.payload for message in slack.messages] == preview["parts"]
    assert "Found no state" not in arrived.run("digest").stderr
    assert arrived.run("digest", "--retry").output == ""


def test_a_destination_that_cannot_start_keeps_its_news(arrived, monkeypatch):
    Path("mine.j2").write_text("{{ nonsense }}")
    arrived.config["digests"] = [
        {"markdown": "digest.md", "template": "mine.j2"},
        {"job_summary": True},
        {"slack_webhook": "${SLACK_WEBHOOK_URL}"},
        {"markdown_folder": "digests"},
    ]
    arrived.run("sync")

    said = arrived.run("digest", status=1).stderr
    for cause in ("nonsense", "GITHUB_STEP_SUMMARY", "needs SLACK_WEBHOOK_URL"):
        assert cause in said
    [dated] = Path("digests").glob("????-??-??.md")

    del arrived.config["digests"][0]["template"], arrived.config["digests"][2]
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    arrived.run("digest")
    assert [len(entries(path)) for path in ("digest.md", "summary.md", dated)] == [1, 1, 1]


def test_a_new_destination_misses_nothing_while_it_cannot_start(arrived, monkeypatch):
    arrived.config["digests"] = [{"job_summary": True}]
    arrived.run("sync")
    arrived.run("digest", status=1)
    arrived.ship("Speed up the lexer")
    arrived.run("sync")

    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    arrived.run("digest")
    assert "2 commits bring" in entries("summary.md")[0]


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ("500", "`mirrorbot digest --retry`"),
        ("429", "no other try before "),
        ("invalid_blocks", "`mirrorbot digest --discard 'our team'`"),
    ],
)
def test_a_failed_post_says_what_comes_next(arrived, slack, fault, advice):
    arrived.config["digests"] = [{"name": "our team", "slack_webhook": slack.webhook}]
    slack.retry_after = 600
    slack.faults.append(fault)
    arrived.run("sync")
    assert advice in arrived.run("digest", status=1).stderr


def test_a_thread_that_leaves_changes_out_says_where_they_are(office, slack):
    office.add_fork()
    for number in range(40):
        office.ship(f"Teach part{number} tuples", f"core/{number}")
    bot = {"slack_channel": "#forks", "slack_token": TOKEN, "slack_api_url": slack.api_url}
    office.config["digests"] = [bot]
    office.sync_and_digest()
    assert "Every change: `mirrorbot changelog " in slack.messages[-1].text


def test_posts_of_a_removed_destination_show_until_discarded(arrived):
    Path("digest.md").mkdir()
    arrived.run("sync")
    arrived.run("digest", status=1)
    arrived.config["digests"] = []

    assert "not in the config" in arrived.run("status").stdout
    arrived.run("digest", "--discard", "markdown:digest.md")
    assert "waiting" not in arrived.run("status").stdout
    assert "only markdown:-" in arrived.run("digest", "--only", "slack", status=2).stderr


def test_without_a_config_digest_prints_what_manual_syncs_brought(office, monkeypatch):
    office.upstream.clone(office.folder / "fork.git")
    office.ship("Teach the parser tuples")
    invoke("sync", "./fork.git", "--upstream", "upstream.git")
    monkeypatch.chdir("home")

    assert "Teach the parser tuples" in invoke("digest").stdout
    assert invoke("digest").stdout == ""
    assert invoke("status").stdout.split("\t")[1:3] == ["main", "synced"]


def test_status_has_a_row_for_every_mirror(office):
    office.add_fork(method="none")
    office.add_fork("idle")
    office.ship("Teach the parser tuples")
    office.run("sync", "acme")

    acme, idle = json.loads(office.run("status", "--json").stdout)["mirrors"]
    assert (acme["outcome"], acme["behind"], acme["attention"]) == ("proposed", 1, None)
    assert acme["last_success"] == acme["last_run"]
    assert (idle["mirror"], idle["outcome"], idle["last_success"]) == ("idle", None, None)

    del office.config["mirrors"][0]
    assert "--all adds 1 mirror" in office.run("status").stderr
    assert "1 commit, " in office.run("status", "--all").stdout


def test_a_store_that_cannot_be_written_is_loud_but_hides_no_result(arrived):
    open_store().close()
    with sqlite3.connect("home/mirrorbot.db") as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = Path("home/mirrorbot.db").read_bytes()

    result = arrived.run("sync", "--json", status=1)

    assert json.loads(result.stdout)["results"][0]["outcome"] == "synced"
    assert "not recorded" in result.stderr
    for command in ("digest", "status"):
        assert "newer release" in arrived.run(command, status=1).stderr
    assert Path("home/mirrorbot.db").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "unwanted"), [(["sync", "--dry-run"], "sqlalchemy"), (["status"], "alembic")]
)
def test_heavy_libraries_are_imported_only_when_needed(arrived, arguments, unwanted):
    open_store().close()
    arrived.write_config()
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert "pydantic" in imported
    assert unwanted not in imported
    with open_store() as store:
        assert store.mirrors.states() == []


def test_pruning_runs_daily_and_spares_the_only_copy_of_a_commit(office, caplog):
    caplog.set_level("INFO", "mirrorbot")
    fork = office.add_fork(method="hardreset")
    patch = fork.commit("Our patch", {"ours": "1"})
    office.ship("Teach the parser tuples")
    office.config["retention"] = {"runs": "1d", "backups": "1d"}
    office.run("sync")
    unused = Home.from_environment().caches / "unused.git"
    unused.mkdir()
    (unused / "ready").touch()
    os.utime(unused / "ready", (0, 0))

    def prune_in(days):
        context = new_context(read_config(None))
        context.clock = lambda: time.time() + days * DAY
        with open_store() as store:
            return prune(context.config.mirrors, context, store)

    assert prune_in(0.5).caches == []
    pruned = prune_in(2)
    assert (pruned.runs, pruned.caches, pruned.backups) == (1, [str(unused)], [])
    assert patch in fork.commits()
    assert "Teach the parser tuples" in office.next_entry()

    office.config["retention"]["prune_only_copies"] = True
    office.write_config()
    assert len(prune_in(4).backups) == 1
    assert "Pruned the backup acme " in caplog.text


def test_a_pull_request_is_linked_until_a_person_squashes_it(office, github):
    upstream = github.create("upstream/project", office.upstream)
    fork = github.fork(upstream, "acme/project")
    fork.commit("Our patch", {"ours.txt": "1"})
    new = upstream.commit("Teach the parser tuples", {"parser.py": "1"})
    office.config["mirrors"] = [{"fork": fork.name}]

    entry = office.sync_and_digest()
    [row] = json.loads(office.run("status", "--json").stdout)["mirrors"]
    assert f"[pull request]({row['pull_request_url']})" in entry
    assert f"/commit/{new})" in entry

    fork.merge_pull(row["pull_request"], "squash")
    assert "### Merged from [upstream/project]" in office.sync_and_digest()
    assert office.accounted == short(new)
    assert "/pull/" not in office.run("status").stdout


@pytest.mark.parametrize("option", ["--only", "--discard"])
def test_the_shell_is_offered_the_names_of_destinations(option):
    def offered(*before):
        completion = ShellComplete(cli, {}, "mirrorbot", "_MIRRORBOT_COMPLETE")
        return [item.value for item in completion.get_completions(["digest", *before, option], "c")]

    Path("other.yml").write_text("digests: [{name: compilers, markdown: a.md}, {markdown: c.md}]")
    Path("mirrorbot.yml").write_text("digests: [")
    assert offered("--config", "other.yml") == ["compilers"]
    assert offered() == []
