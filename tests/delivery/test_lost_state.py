"""Digests when the disk is lost or put back, with a state repository and without."""

import json
import re
import shutil
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest

from mirrorbot.cli.moments import parse_since
from mirrorbot.delivery import posting
from tests.fakes.slack import WEBHOOK_PATH
from tests.support.cli import COMMAND
from tests.support.digests import DAY, accounted, entries, short
from tests.support.repos import Repo

pytestmark = pytest.mark.thorough

DATABASE = Path("home/mirrorbot.db")
STATE = "refs/mirrorbot/digests"


@pytest.fixture
def state(office):
    office.config["state_repository"] = "./state.git"
    return Repo.create(office.folder / "state.git")


def fresh(office, *arguments, status=0):
    office.wipe_disk()
    return office.run(*arguments, status=status)


def test_every_run_may_start_on_a_fresh_disk(office, state, slack):
    fork = office.add_fork(method="hardreset")
    office.add_mirror(
        "watch", upstream=str(other := office.upstream.clone(office.folder / "o.git"))
    )
    office.config["digests"].append({"slack_webhook": slack.webhook})
    fresh(office, "sync")
    fresh(office, "digest")
    fork.commit("Our patch", {"ours": "1"})
    merged = [office.ship("Teach the parser tuples")]
    fresh(office, "sync")
    merged.append(office.ship("Speed up the linker"))
    fresh(office, "sync")
    watched = other.commit("Document the scheduler", {"doc.md": "1"})
    slack.faults.append("500")

    fresh(office, "digest", status=1)
    assert "1 post waiting" in fresh(office, "status").stdout
    assert WEBHOOK_PATH not in state.git("show", f"{STATE}:state.json")
    fresh(office, "digest")

    [entry], [message] = entries(), slack.messages
    assert (accounted(entry), accounted(entry, "watched")) == (short(*merged), short(watched))
    assert "Commits dropped" in message.text
    assert "Database" not in entry + message.text
    assert (list(state.refs()), len(state.commits(STATE))) == ([STATE], 1)


def test_runs_at_once_on_separate_disks_post_once(office, state, slack, monkeypatch):
    office.add_mirror("watch")
    office.config["digests"].append({"slack_webhook": slack.webhook})
    office.run("digest")
    new = office.ship("Teach the parser tuples")

    runs = []
    for number in range(3):
        monkeypatch.setenv("MIRRORBOT_HOME", str(office.folder / f"home-{number}"))
        runs.append(subprocess.Popen([*COMMAND, "digest"]))

    assert [run.wait(120) for run in runs] == [0, 0, 0]
    assert [accounted(entry, "watched") for entry in entries()] == [short(new)]
    assert len(slack.messages) == 1


def test_an_old_database_and_runs_that_were_not_pushed_are_brought_up_to_date(office, state, slack):
    fork = office.add_fork(method="hardreset")
    office.config["digests"] = [{"slack_webhook": slack.webhook}]
    office.sync_and_digest()
    shutil.copy(DATABASE, "old.db")
    office.ship("Teach the parser tuples")
    office.sync_and_digest()

    shutil.copy("old.db", DATABASE)
    fork.commit("Our patch", {"ours": "1"})
    office.ship("Speed up the linker")
    away = state.path.rename("away")
    assert "state repository" in office.run("sync", status=1).stderr
    assert "state repository" in office.run("digest", status=1).stderr
    assert "state repository" in office.run("status").stdout
    away.rename(state.path)
    office.run("digest")

    said = ("Teach the parser", "Speed up the linker", "Commits dropped", "Database")
    assert [slack.text.count(words) for words in said] == [1, 1, 1, 0]


def test_unsent_posts_are_limited_and_their_news_waits(office, state, slack, monkeypatch):
    monkeypatch.setattr(posting, "MOST_SHARED_POSTS", 1)
    office.add_mirror("watch")
    office.config["digests"] = [{"slack_webhook": slack.webhook}]
    office.run("digest")
    slack.faults.extend(["500", "500"])
    for title in ("Teach the parser tuples", "Speed up the linker"):
        office.ship(title)
        office.run("digest", status=1)
    assert len(json.loads(state.git("show", f"{STATE}:state.json"))["outbox"]) == 1

    office.run("digest", "--retry")
    office.run("digest")
    assert "Speed up the linker" in slack.messages[1].text


@pytest.mark.parametrize(("content", "said"), [("[", "did not write"), ('{"format": 9}', "newer")])
def test_state_that_cannot_be_read_is_left_alone(office, state, content, said):
    office.add_mirror("watch")
    state.git("update-ref", STATE, commit := state.commit("Odd", {"state.json": content}))
    assert said in office.run("digest", status=1).stderr
    assert state.refs()[STATE] == commit


def test_a_lost_database_is_said_and_its_span_can_be_sent(office, slack):
    office.add_mirror("watch")
    office.config["digests"].append({"slack_webhook": slack.webhook})
    office.run("digest")
    told = office.ship("Teach the parser tuples")
    office.run("digest")
    missed = office.ship("Speed up the linker", when=int(DATABASE.stat().st_mtime))

    fresh(office, "digest")
    assert re.search(r"Database lost.* from [\d-]{10} to [\d-]{10} may be", slack.messages[-1].text)
    assert "Database lost" in entries()[0]
    assert office.next_entry() is None

    office.run("digest", "--since", "1d", "--post")
    assert "Speed up the linker" in slack.messages[-1].text
    assert accounted("".join(entries()), "watched") == short(told, missed)


def test_a_span_holds_the_old_commits_that_a_person_merged_in_it(office):
    old = office.ship("Teach the parser tuples", "parser.py")  # Its date is years ago.
    fork = office.add_fork(method="merge")
    patch = fork.commit("Patch the fork", {"ours.py": "1"}, parents=[office.root])
    files = {"parser.py": "Teach the parser tuples"}
    fork.commit("Merge upstream", files, parents=[patch, old], when=int(time.time()) - 3600)
    office.run("sync")

    span = office.run("digest", "--since", "7d").stdout
    assert "Teach the parser tuples" in span
    assert "Start the project" not in span


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_a_span_by_dates_says_what_it_may_lack_and_how_to_send_that(office, slack, method):
    office.config["digests"] = [{"slack_webhook": slack.webhook}]
    office.add_fork(method=method).commit("Patch the fork", {"ours.py": "1"})
    office.ship("Teach the parser tuples", when=int(time.time()) - 10 * DAY)
    office.run("sync")
    fresh(office, "sync")
    date = time.strftime("%Y-%m-%d", time.localtime(time.time() - 10 * DAY))

    assert f"`--since {date}`" in office.run("digest", "--since", "7d", "--post").stderr
    office.ship("Speed up the linker", when=int(time.time()))
    office.run("sync")
    office.run("digest", "--since", "7d", "--post")
    assert "or earlier may be missing" in slack.messages[-1].text

    office.run("digest", "--since", date, "--post")
    assert "Teach the parser tuples" in slack.messages[-1].text


def test_a_span_holds_the_old_commits_that_a_person_squashed_in_it(office):
    fork = office.add_fork(method="squash")
    fork.commit("Patch the fork", {"ours.py": "1"})
    for title in ("Speed up the linker", "Teach the parser tuples"):
        office.ship(title)
        office.run("sync")
    person = ("-c", "user.name=Ada", "-c", "user.email=ada@example.invalid")
    squash = fork.git(*person, "commit-tree", "main^{tree}", "-p", "main^", "-m", "Sync")
    fork.git("update-ref", "refs/heads/main", squash)
    fresh(office, "sync")

    span = office.run("digest", "--since", "7d").stdout
    assert "Teach the parser tuples" in span
    assert "Speed up the linker" not in span


def test_a_span_in_which_nothing_is_known_to_have_arrived_raises_no_doubt(office, state):
    office.add_fork()
    office.run("sync")
    time.sleep(1.1)
    assert "may be missing" not in fresh(office, "digest", "--since", "1s").stderr


def test_a_fork_shows_that_the_database_was_lost(office, slack):
    office.add_fork()
    office.config["digests"] = [{"slack_webhook": slack.webhook}]
    office.ship("Teach the parser tuples")
    office.sync_and_digest()
    assert "Database" not in slack.text
    fresh(office, "sync")
    office.run("digest")
    assert "Database lost" in slack.messages[-1].text


def test_entries_of_the_first_release_show_that_the_database_was_lost(office):
    office.add_mirror("watch")
    Path("digest.md").write_text(
        "<!-- mirrorbot:digest 5f0c -->\n\n## Upstream digest, 2024-05-31\n"
    )
    assert "from 2024-05-31 to " in office.next_entry()


def test_an_outdated_database_is_said_once_and_the_file_repeats_nothing(office, slack):
    office.add_fork()
    office.config["digests"].append({"slack_webhook": slack.webhook})
    office.sync_and_digest()
    shutil.copy(DATABASE, "old.db")
    first = office.ship("Teach the parser tuples")
    office.sync_and_digest()
    shutil.copy("old.db", DATABASE)
    second = office.ship("Speed up the linker")

    assert "Teach the parser" not in office.sync_and_digest()
    assert "may be told again" in slack.text
    assert "repeats no change, other than proposed ones" in entries()[0]
    assert office.accounted == short(first, second)
    assert office.sync_and_digest() is None
    assert slack.text.count("Database outdated") == "".join(entries()).count("Database outd") == 1


@pytest.mark.parametrize("loss", ["lost", "outdated"])
@pytest.mark.parametrize(
    ("section", "said", "unsaid"),
    [("watched", "changes", "alerts"), ("alerts", "alerts", "change")],
)
def test_a_loss_speaks_only_of_what_the_destination_carries(
    office, slack, loss, section, said, unsaid
):
    office.add_mirror("watch")
    office.config["digests"].append({"slack_webhook": slack.webhook, "sections": section})
    office.run("digest")
    shutil.copy(DATABASE, "old.db")
    office.ship("Teach the parser tuples")
    office.run("digest")
    office.wipe_disk() if loss == "lost" else shutil.copy("old.db", DATABASE)
    office.run("digest")

    notice = re.search(f"Database {loss}.*", slack.text)[0].lower()
    assert f"{said} from 2" in notice
    assert unsaid not in notice


def test_the_suggested_span_begins_no_later_than_the_loss_in_any_time_zone(office):
    office.add_mirror("watch")
    office.config["digests"][0]["timezone"] = "Pacific/Kiritimati"
    Path("digest.md").write_text(
        "<!-- mirrorbot:digest 5f0c -->\n\n## Upstream digest, 2024-05-31\n"
    )
    since = re.search(r"--since (\S+) --post", office.next_entry())[1]
    assert parse_since(since) <= datetime.fromisoformat("2024-05-31T00:00+14:00")


def test_a_fork_on_a_forge_can_hold_the_state_and_the_file(office, forge_host):
    upstream = forge_host.create("upstream/project", office.upstream)
    fork = forge_host.fork(upstream, "acme/project")
    office.config = {
        "state_repository": fork.name,
        "mirrors": [{"fork": fork.name, "upstream": upstream.name}],
        "digests": [{"markdown": "UP.md", "repository": fork.name, "branch": "log"}],
    }
    commits = []
    for title in ("Teach the parser tuples", "Speed up the linker"):
        commits.append(upstream.commit(title, {title: "1"}))
        fresh(office, "sync")
        fresh(office, "digest")
    text = fork.repo.git("show", "log:UP.md")
    assert accounted(text) == short(*commits)
    assert "Database" not in text
