import pytest

from mirrorbot.changelog import read_changelog
from mirrorbot.changelog.areas import in_areas
from tests.benchmarks.areas import faults, successive_ranges

pytestmark = pytest.mark.real


@pytest.mark.parametrize(
    ("name", "commit", "area"),
    [
        ("tensorflow", "8ca07a1733", "api_def"),
        ("tensorboard", "f7b6e1c453", "Graph"),
        ("tfjs", "64306de947", "tfjs-converter"),
    ],
)
def test_a_lone_commit_gets_its_area(history, name, commit, area):
    [change] = read_changelog(history(name).path, f"{commit}^!").changes
    assert change.area == area


def test_the_entries_of_a_lone_batch_go_by_their_tags(history):
    changes = read_changelog(history("tensorflow").path, "bcd3f55eeb^!").changes
    tagged = {change.tags[0]: change.area for change in changes if change.tags}
    assert tagged == {"XLA": "XLA", "tf.data": "tf.data"}


@pytest.mark.parametrize(
    ("name", "revisions", "areas", "folder"),
    [
        (
            "tensorflow",
            "v1.7.0..v1.8.0",
            ["XLA", "tf.data", "Grappler"],
            "tensorflow/compiler/xla/",
        ),
        ("jax", "jax-v0.9.0..jax-v0.10.0", ["Pallas", "Mosaic GPU", "NumPy"], "jax/_src/pallas/"),
    ],
)
def test_a_release_has_the_names_that_its_people_use(history, name, revisions, areas, folder):
    changelog = read_changelog(history(name).path, revisions)
    assert set(areas) <= {area.name for area in changelog.areas}
    inside = [
        c for c in changelog.changes if c.paths and all(p.startswith(folder) for p in c.paths)
    ]
    assert len(inside) > 50
    assert all(in_areas(change, areas[:1]) for change in inside)


@pytest.mark.parametrize("name", ["abseil", "tfjs"])
def test_nine_ranges_in_ten_are_balanced(history, name):
    repo = history(name).path
    found = [faults(read_changelog(repo, each)) for each in successive_ranges(repo, 500)]
    assert found.count([]) >= 0.9 * len(found) > 0
