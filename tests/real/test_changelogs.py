"""The changelog engine on real histories."""

import re
from collections import Counter

import pytest

from tests.support.histories import accounted

pytestmark = pytest.mark.real


def alone(repo, commit):
    return accounted(repo, f"{commit}~1..{commit}").changes


def test_a_batch_alone_and_beside_its_standalone_commits(history):
    repo = history("tensorflow")
    entries = alone(repo, "bcd3f55eeb")
    ids = {origin_id for change in entries for origin_id in change.origin_ids}
    assert len(entries) == len(ids) == len({change.title for change in entries}) == 15
    assert {"tf.data", "XLA"} <= {tag for change in entries for tag in change.tags}

    changes = accounted(repo, "ff80a619b3~60..v1.6.0").changes
    counts = Counter(origin_id for change in changes for origin_id in change.origin_ids)
    assert {counts[origin_id] for origin_id in ids} == {1}
    assert all(change.paths for change in changes if ids.intersection(change.origin_ids))


def test_single_commits(history):
    assert alone(history("tensorflow"), "d6dadd6d5e")[0].origin_ids == ["133836914"]

    (bare,) = alone(history("tensorflow"), "8ca07a1733")
    assert (bare.files_deleted, bare.files_modified, bare.origin_ids) == (16, 3, [])
    assert bare.area != "Other"

    (tagged,) = alone(history("tensorboard"), "f7b6e1c453")
    assert (tagged.tags, tagged.pull_request) == (["graph"], 474)

    (squashed,) = alone(history("tfjs"), "64306de947")
    assert squashed.pull_request == 2337
    assert "converter" in squashed.area.lower()


@pytest.mark.parametrize(
    ("commit", "status"), [("6ad1360fc9", "rollback"), ("fb7df45f47", "relanded")]
)
def test_a_chain_that_starts_before_the_range(history, commit, status):
    (change,) = alone(history("jax"), commit)
    assert change.title == "Add function name and source info to custom_vjp bwd error message"
    assert change.status == status


@pytest.mark.parametrize("name", ["tensorflow", "jax", "abseil", "tensorboard", "tfjs"])
def test_a_whole_history_is_accounted_for_under_clean_titles(history, name):
    changelog = accounted(history(name))
    leak = re.compile(
        r"Origin-RevId|Change-Id|Change: \d|_PUBLIC$|^Merge pull request #\d+ from|\r"
    )
    assert not [c.title for c in changelog.changes if not c.title or leak.search(c.title)]


def test_every_id_of_abseil_appears(history):
    repo = history("abseil")
    ids = set(re.findall(r"PiperOrigin-RevId: (\d+)", repo.git("log", "--format=%B", "main")))
    changelog = accounted(repo)
    assert len(ids) == 5115
    assert ids <= {
        each for item in changelog.changes + changelog.folded for each in item.origin_ids
    }
