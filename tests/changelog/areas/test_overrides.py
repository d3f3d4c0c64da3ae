import pytest

from mirrorbot.changelog.areas import group_into_areas, in_areas
from mirrorbot.changelog.model import AreaOverride, ChangelogOptions
from mirrorbot.errors import UsageError
from tests.support.areas import ACME, areas_of, change

RULES = {
    "Accelerators": AreaOverride(paths=("acme/contrib/tpu/**", "*.cu"), tags=("GPU", "Mosaic X")),
    "Manual": AreaOverride(paths=("docs/", "!docs/api/")),
    "jit": AreaOverride(tags=("JITX",)),
}


@pytest.mark.parametrize(
    ("paths", "tags", "area"),
    [
        (["acme/contrib/tpu/a.py"], [], "Accelerators"),
        (["acme/core/kernels/add.cu", "acme/core/kernels/BUILD", "docs/a.md"], [], "Accelerators"),
        (["acme/core/kernels/a.cc"], ["AC:JIT:gpu"], "Accelerators"),
        ([], ["mosaic_x"], "Accelerators"),
        (["docs/a.md"], [], "Manual"),
        (["docs/api/a.md"], [], "Docs"),
        (["docs/a.md", "acme/core/planner/a.cc"], [], "Planner"),
        (["a.cu", "acme/core/planner/a.cc", "acme/core/planner/b.cc"], [], "Planner"),
        (["acme/compiler/jit/a.cc"], [], "jit"),
        (["acme/core/kernels/a.cc"], ["JITX"], "jit"),
    ],
)
def test_overrides_outrank_derived_areas(paths, tags, area):
    assert areas_of([change(*paths, tags=tags)], ACME, areas=RULES) == [area]


def test_an_override_is_never_split_or_folded():
    changes = [
        *(change(f"big/part{n % 3}/a.c") for n in range(300)),
        *(change(f"top{n % 40}x/a.c") for n in range(200)),
        change("tiny/a.c"),
    ]
    rules = {"Big": AreaOverride(paths=("big/",)), "Tiny": AreaOverride(paths=("tiny/",))}
    found = areas_of(changes, areas=rules)
    assert (found.count("Big"), found[-1]) == (300, "Tiny")


def test_a_long_name_is_shortened_and_still_answers():
    name, only = "The accelerators that the hardware team looks after", change("a.cu")
    assert len(areas_of([only], areas={name: AreaOverride(paths=("*.cu",))})[0]) == 40
    assert in_areas(only, [name])


@pytest.mark.parametrize(
    ("mute", "path", "area"),
    [
        ("jit", "acme/compiler/jit/a.cc", "JIT"),
        ("Docs", "README.md", "Docs"),
        ("core/kernels", "acme/core/kernels/a.cc", "core/kernels"),
        ("Quiet", "acme/contrib/quiet/a.py", "Quiet"),
    ],
)
def test_a_muted_area_stays_in_the_data(mute, path, area):
    changes = [change(path), change("acme/contrib/tpu/a.py")]
    areas = group_into_areas(changes, earlier=ACME, options=ChangelogOptions(mute=(mute,)))
    assert {each.name: each.muted for each in areas} == {area: True, "TPU": False}


def test_paths_catch_a_batch_entry_by_the_files_it_is_about():
    entries = [change(title="Retry the infeed"), change(title="Add a rule")]
    batch = {"c0": ["acme/contrib/tpu/infeed.py", "acme/core/planner/rule.cc"]}
    assert areas_of(entries, ACME, batch, areas=RULES) == ["Accelerators", "Planner"]


@pytest.mark.parametrize("glob", ["!", "a\\", "[z-a]"])
def test_a_bad_pattern_names_its_area(glob):
    with pytest.raises(UsageError, match="'Mine' has a bad path pattern"):
        areas_of([change("a.c")], areas={"Mine": AreaOverride(paths=(glob,))})
