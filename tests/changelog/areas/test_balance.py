from collections import Counter

from mirrorbot.changelog.areas import group_into_areas, in_areas, only_areas
from tests.support.areas import ACME, areas_of, change, habit


def busy_compiler(size):
    folders = ["service/gpu", "service/cpu", "service/cpu", "frontend"]
    return [
        *(change(f"acme/compiler/jit/{folders[n % 4]}/f{n}.cc", tags=["JIT"]) for n in range(size)),
        *(change(f"acme/core/kernels/f{n}.cc") for n in range(size // 2)),
        *(change(f"acme/contrib/tpu/f{n}.cc") for n in range(size // 4)),
    ]


def long_tail():
    return [
        *(change(f"acme/top{n % 25}x/f.cc") for n in range(250)),
        *(change(f"acme/contrib/part{n % 12}x/f.cc") for n in range(12 * 7)),
    ]


def test_an_area_that_swallows_a_long_range_is_split():
    changes = busy_compiler(200)
    sizes = Counter(areas_of(changes, ACME))
    assert max(sizes.values()) <= 0.35 * len(changes)
    assert sizes["JIT/cpu"] == 100


def test_a_weekly_range_is_not_split():
    assert set(areas_of(busy_compiler(100), ACME)) == {"JIT", "core/kernels", "TPU"}


def test_small_areas_fold_into_their_parent_before_anything_goes_to_other():
    sizes = Counter(areas_of(long_tail()))
    assert len(sizes) == 30
    assert sizes["Contrib"] == 8 * 7
    assert "Other" not in sizes


def test_small_areas_with_no_parent_fold_into_other_which_comes_last():
    areas = group_into_areas([change(f"packages/p{n}/a.ts") for n in range(2000)])
    assert (len(areas), areas[-1].name) == (30, "Other")


def test_a_filter_finds_the_parts_of_a_split_area():
    changes = busy_compiler(200)
    for each in changes[::2]:
        each.tags.clear()
    picked = only_areas(group_into_areas(changes, earlier=ACME), ["jit"])
    assert len(picked) > 1
    assert sum(len(area.changes) for area in picked) == 200


def test_a_filter_finds_a_folded_area_and_leaves_its_neighbours():
    changes = long_tail()
    areas = group_into_areas(changes)
    folded = next(each for each in changes if each.area == "Contrib")
    [picked] = only_areas(areas, [folded.paths[0].split("/")[2]])
    assert [each.paths for each in picked.changes] == [folded.paths] * 7


def test_a_filter_outlives_a_change_of_name():
    untagged = [each._replace(tags=()) for each in ACME]
    data, debug = change("acme/python/data/a.py"), change("acme/python/debug/a.py")
    assert areas_of([data], untagged) == ["Data"]
    assert in_areas(data, ["acme.data"])
    areas_of([debug], [*ACME, *habit(12, "acme/python/debug/cli{}.py", tags=["acdbg"])])
    assert in_areas(debug, ["Debug"])
    assert not in_areas(debug, ["acme.data", "JIT", "...", ""])


def test_a_filter_finds_quiet_folders_and_tags_on_other_code():
    quiet, tagged = change("acme/contrib/quiet/a.py"), change("acme/java/A.java", tags=["AC:JIT"])
    assert areas_of([quiet, tagged], ACME) == ["Contrib", "Java"]
    assert [in_areas(quiet, ["Quiet"]), in_areas(tagged, ["Quiet"])] == [True, False]
    assert [in_areas(quiet, ["JIT"]), in_areas(tagged, ["JIT"])] == [False, True]
