import subprocess
import sys
from hashlib import sha1
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirrorbot.changelog.areas import group_into_areas
from mirrorbot.changelog.areas.names import fold
from tests.support.areas import ACME, areas_of, change, habit


@pytest.mark.parametrize(
    ("paths", "tags", "area"),
    [
        (["acme/compiler/jit/service/new.cc"], [], "JIT"),
        (["acme/compiler/jit/service/gpu/new.cc"], ["NFC"], "JIT"),
        (["acme/python/data/util/new.py"], [], "acme.data"),
        (["acme/contrib/data/new.py"], [], "acme.data"),
        (["acme/core/kernels/dataset_op.h"], [], "acme.data"),
        (["acme/core/kernels/matmul.cc"], [], "core/kernels"),
        (["acme/core/kernels/matmul.cc"], ["JIT"], "core/kernels"),
        (["acme/core/planner/costs/new.cc"], ["Acme"], "Planner"),
        (["acme/contrib/tpu/new.py"], [], "TPU"),
        (["acme/contrib/quiet/layer.py"], [], "Contrib"),
        (["acme/java/src/main/java/org/acme/op/Scope.java"], [], "Java"),
        (["acme/version.py"], [], "Acme core"),
        (["docs/a.md", "docs/b.md", "BUILD", "tests/x.py", "acme/contrib/tpu/a.py"], [], "TPU"),
        (["acme/core/planner/BUILD"], [], "Planner"),
        (["acme/core/planner/tests/rule_test.cc"], [], "Planner"),
        (["tests/java/graph_test.py"], [], "Java"),
        (["tests/java_errors_test.py"], [], "Java"),
        (["tests/smoke_test.py"], [], "Tests"),
        (["tests/smoke_test.py"], ["JIT"], "JIT"),
        (["README.md", "docs/guide/start.md"], [], "Docs"),
        ([".github/workflows/ci.yml"], [], "CI"),
        (["WORKSPACE", "acme/deps.bzl"], [], "Build"),
        (["acme/contrib/tpu/a.py", "acme/contrib/tpu/b.py", "acme/python/data/c.py"], [], "TPU"),
        (["acme/contrib/tpu/a.py", "acme/python/data/c.py"], ["acme.data"], "acme.data"),
        ([], [], "Other"),
    ],
)
def test_a_lone_change_is_placed_by_what_came_before(paths, tags, area):
    assert areas_of([change(*paths, tags=tags)], ACME) == [area]


LAYOUTS = {
    "maven": {
        "src/main/java/com/example/shop/orders/Order.java": "Orders",
        "src/main/java/com/example/shop/orders/model/Line.java": "Orders",
        "src/main/java/com/example/shop/billing/Invoice.java": "Billing",
        "src/test/java/com/example/shop/billing/InvoiceTest.java": "Billing",
        "pom.xml": "Build",
    },
    "maven modules": {
        "core/src/main/java/com/example/shop/Cart.java": "Core",
        "gateway/src/main/kotlin/io/example/shop/Route.kt": "Gateway",
        "gateway/src/test/kotlin/io/example/shop/RouteTest.kt": "Gateway",
        "java/search/src/main/java/com/example/shop/Index.java": "Java",
    },
    "go": {
        "cmd/shipit/main.go": "Shipit",
        "internal/storage/disk.go": "Storage",
        "internal/storage/disk_test.go": "Storage",
        "pkg/api/v1/types.go": "API",
        "go.mod": "Build",
    },
    "rust": {
        "crates/parser/src/lib.rs": "Parser",
        "crates/parser/src/expr/binary.rs": "Parser",
        "crates/parser/tests/expr.rs": "Parser",
        "crates/acme_cli/src/main.rs": "acme_cli",
        "Cargo.lock": "Build",
    },
    "packages": {
        "packages/router/src/hooks/use.ts": "Router",
        "packages/router/src/links/link.ts": "Router",
        "packages/router/package.json": "Router",
        "packages/@acme-store/src/hooks/use.ts": "acme-store",
    },
    "private sources": {
        "acme/_src/solver/newton.py": "Solver",
        "acme/experimental/solver/secant.py": "Solver",
        "acme/_src/plots/line.py": "Plots",
        "tests/solver/newton_test.py": "Solver",
    },
    "flat": {
        "lexer.c": "Lexer",
        "lexer.h": "Lexer",
        "parser.c": "Parser",
        "test_parser.c": "Parser",
        "main.c": "Core",
        "Makefile": "Build",
        "README": "Docs",
    },
}


@pytest.mark.parametrize("repeats", [1, 4, 100])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_common_layouts_get_the_same_names_young_and_old(layout, repeats):
    expected = LAYOUTS[layout]
    earlier = [each for path in expected for each in habit(repeats - 1, path)]
    found = areas_of([change(path) for path in expected], earlier)
    assert dict(zip(expected, found, strict=True)) == expected


def test_a_few_tags_name_the_areas_of_a_young_repository():
    changes = [
        change("acme/compiler/jit/a.cc", tags=["JIT"]),
        change("acme/compiler/jit/b.cc"),
        change("acme/python/data/a.py", tags=["acme.data"]),
        change("acme/python/data/b.py"),
        change("acme/core/planner/a.cc"),
    ]
    assert areas_of(changes) == ["JIT", "JIT", "acme.data", "acme.data", "Planner"]


def test_a_tag_unlike_its_folder_names_it_once_it_is_a_habit():
    earlier = [*ACME, *habit(12, "acme/python/debug/cli{}.py", tags=["acdbg"])]
    assert areas_of([change("acme/python/debug/new.py")], earlier) == ["acdbg"]


@pytest.mark.parametrize("tag", ["NFC", "cleanup", "BUGFIX", "Rollback", "ABC-123", "1/3", "v2.1"])
def test_a_kind_or_a_number_never_names_an_area(tag):
    earlier = [*ACME, *habit(200, "acme/solver/step{}.cc", tags=[tag])]
    changes = [change("acme/solver/a.cc", tags=[tag]), change(tags=[tag])]
    assert areas_of(changes, earlier) == ["Solver", "Other"]


@pytest.mark.parametrize("tagged", [0, 10, 100])
def test_a_package_keeps_its_name_however_often_it_is_tagged(tagged):
    earlier = [
        *habit(tagged, "acme-parser/src/a{}.ts", tags=["parser"]),
        *habit(100 - tagged, "acme-parser/src/a{}.ts"),
        *habit(30, "acme-node/src/a{}.ts"),
    ]
    changes = [change("acme-parser/src/b.ts"), change(tags=["parser"])]
    assert areas_of(changes, earlier) == ["acme-parser", "acme-parser"]


def test_batch_entries_go_by_tag_then_mention_then_by_what_is_left():
    batch = ["acme/core/planner/cost_model.cc", "acme/contrib/tpu/infeed.py", "acme/java/A.java"]
    entries = [
        change(tags=["AC:JIT"]),
        change(tags=["acme.data"]),
        change(tags=["GPU"]),
        change(title="Speed up CostModel::Run"),
        change(title="Retry the infeed"),
        change(title="Fix a typo"),
    ]
    expected = ["JIT", "acme.data", "JIT", "Planner", "TPU", "Java"]
    assert areas_of(entries, ACME, {"c0": batch}) == expected


def test_a_batch_entry_stays_with_a_batch_that_touches_one_area():
    assert areas_of([change()], ACME, {"c0": ["acme/contrib/tpu/a.py", "BUILD"]}) == ["TPU"]


def test_a_batch_entry_that_names_a_folder_goes_there():
    entry = change(title="Reformat the rules in acme/core/kernels.")
    assert areas_of([entry], ACME, {"c0": ["acme/core/planner/rule.cc"]}) == ["core/kernels"]


def test_code_that_has_just_moved_under_one_folder_keeps_its_areas():
    folders = ["plugins/graph", "plugins/audio", "backend", "storage"]
    earlier = [
        *(each for folder in folders for each in habit(50, f"acme/{folder}/a.py")),
        *(each for folder in folders for each in habit(200, f"{folder}/a.py")),
    ]
    assert areas_of([change("acme/plugins/graph/a.py")], earlier) == ["Graph"]


def test_a_vague_entry_of_a_wide_batch_is_not_guessed_at():
    assert areas_of([change()], ACME, {"c0": [f"acme/top{n}/a.cc" for n in range(9)]}) == ["Other"]


def test_with_no_history_a_batch_entry_has_its_tag_for_an_area():
    entries = [change(tags=["acme.data"]), change(tags=["JIT"]), change(tags=["JIT:GPU"])]
    assert areas_of(entries) == ["acme.data", "JIT", "JIT"]


def test_a_commit_of_very_many_files_goes_where_most_of_them_are():
    paths = [f"acme/contrib/tpu/data{n}/f.py" for n in range(50_000)]
    assert areas_of([change("acme/core/kernels/a.cc", *paths)], ACME) == ["TPU"]


words = st.one_of(
    st.sampled_from(["src", "core", "Core", "tests", "other", "java", "com", "a", "b", "x" * 70]),
    st.text(max_size=45),
)
paths = st.lists(words, min_size=1, max_size=6).map("/".join)


@given(st.lists(st.tuples(st.lists(paths, max_size=3), st.lists(words, max_size=2)), max_size=40))
def test_every_change_is_in_one_area_with_a_short_printable_unique_name(commits):
    changes = [change(*paths, tags=tags) for paths, tags in commits]
    areas = group_into_areas(changes)
    assert sorted(id(c) for area in areas for c in area.changes) == sorted(map(id, changes))
    assert len({fold(area.name) for area in areas}) == len(areas) <= 30
    for area in areas:
        assert 0 < len(area.name) <= 40
        assert area.name.isprintable()
        assert {each.area for each in area.changes} == {area.name}


def test_results_do_not_depend_on_the_hash_seed():
    script = (
        "from tests.support.areas import *\n"
        "changes = [change(f'p{n % 45}/a.c', f'p{n % 7}/b.c', tags=[f't{n % 9}x', f'u{n % 9}x'])"
        " for n in range(300)]\n"
        "print(areas_of(changes, ACME), [c.area_aliases for c in changes])"
    )
    root = Path(__file__).parents[3]
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], cwd=root, env={"PYTHONHASHSEED": s})
        for s in "123"
    }
    assert len(outputs) == 1


def test_the_first_commit_shows_a_young_repository_s_layout():
    earlier = habit(1, "acme/core/planner/a.cc", "acme/python/data/a.py", "acme/java/A.java")
    assert areas_of([change("acme/core/planner/a.cc")], earlier) == ["Planner"]


def test_the_busy_modules_of_a_single_package_are_its_areas():
    earlier = [*habit(5, "src/acme/lexer.py"), *habit(4, "src/acme/parser.py")]
    changes = [change(p) for p in ["src/acme/lexer.py", "tests/test_parser.py", "src/acme/new.py"]]
    assert areas_of(changes, earlier) == ["Lexer", "Parser", "Acme core"]


def test_a_tag_names_the_files_of_a_flat_project():
    earlier = [*habit(9, "net.c", tags=["Sockets"]), *habit(9, "disk.c")]
    assert areas_of([change("net.c"), change("disk.c")], earlier) == ["Sockets", "Disk"]


def test_a_namespace_repeated_in_each_language_is_no_area():
    expected = {
        "src/acme/wire/message{}.cc": "Wire core",
        "src/acme/wire/json/parser.cc": "Json",
        "src/acme/wire/compiler/rust/gen.cc": "Rust",
        "rust/message.rs": "Rust",
        "python/acme/wire/internal/message.py": "Python",
        "java/core/src/main/java/com/acme/wire/Message.java": "Java",
        "php/src/Acme/Wire/Message.php": "PHP",
    }
    earlier = [each for path in expected for each in habit(100, path)]
    assert areas_of([change(path) for path in expected], earlier) == list(expected.values())


def test_a_busy_vendored_project_does_not_hide_the_projects_own_folders():
    earlier = [*habit(600, "third_party/engine/engine/pass{}.cc"), *ACME]
    changes = [change("third_party/engine/engine/a.cc"), change("acme/core/planner/a.cc")]
    assert areas_of(changes, earlier) == ["Engine", "Planner"]


def test_a_companys_folder_under_src_names_no_area_in_a_young_repository():
    folders = ["src/corp/wire", "src/corp/wire/json", "src/corp/wire/text", "ruby", "php", "rust"]
    earlier = [each for folder in folders for each in habit(20, folder + "/part{}.cc")]
    changes = [change("src/corp/wire/a.cc"), change("src/corp/wire/text/a.cc")]
    assert areas_of(changes, earlier) == ["Wire core", "Text"]


@pytest.mark.parametrize(("since", "area"), [(0, "zoom"), (2, "Charts")])
def test_a_features_tag_gives_its_folder_back_once_it_is_out_of_use(since, area):
    earlier = [*ACME * since, *habit(60, "acme/charts/axis{}.py", tags=["zoom"]), *ACME]
    assert areas_of([change("acme/charts/new.py")], earlier) == [area]


def test_patches_follow_the_code_they_came_with():
    paths = ["patches/a.patch", "patches/b.patch", "acme/contrib/tpu/a.py"]
    assert areas_of([change(*paths)], ACME) == ["TPU"]


def test_a_folder_takes_the_hyphen_that_titles_give_it():
    earlier = [*ACME, *habit(20, "acme/objectivec/a{}.m", title="Port the Objective-C runtime")]
    assert areas_of([change("acme/objectivec/new.m")], earlier) == ["Objective-C"]


def test_one_change_more_renames_no_area_of_a_long_range():
    def long_range(start):
        # Only every other change is tagged, so a sample taken by position sees all tags or none.
        return [
            change(
                "data/reader.py" if n % 4 < 2 else "net/socket.py",
                tags=["acme.data"] if n % 4 == 0 else [],
                commit=sha1(b"%d" % n).hexdigest(),
            )
            for n in range(start, 4000)
        ]

    assert areas_of(long_range(0))[1:] == areas_of(long_range(1))
