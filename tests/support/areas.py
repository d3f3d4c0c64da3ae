"""Short ways to write changes and to see which areas they get."""

from mirrorbot.changelog.areas import Activity, group_into_areas
from mirrorbot.changelog.model import Change, ChangelogOptions


def change(*paths, tags=(), title="A change", commit="c0"):
    return Change(title, [commit], tags=list(tags), paths=list(paths))


def habit(times, *paths, tags=(), title=""):
    """Earlier commits; `{}` in a path becomes a different number each time."""
    return [Activity(tags, [path.format(n) for path in paths], title) for n in range(times)]


def areas_of(changes, earlier=(), batch_paths=None, **options):
    """The area of each change, in the order given."""
    group_into_areas(
        changes, earlier=earlier, batch_paths=batch_paths, options=ChangelogOptions(**options)
    )
    return [each.area for each in changes]


# A large project under one folder, with tags on some of its work.
ACME = [
    *habit(60, "acme/compiler/jit/service/pass{}.cc", tags=["JIT"]),
    *habit(20, "acme/compiler/jit/service/gpu/emit{}.cc", tags=["AC:JIT:GPU"]),
    *habit(60, "acme/compiler/jit/service/pass{}.cc"),
    *habit(30, "acme/python/data/ops/reader{}.py", tags=["acme.data"]),
    *habit(20, "acme/python/data/ops/reader{}.py"),
    *habit(5, "acme/contrib/data/reader{}.py"),
    *habit(6, "acme/core/kernels/dataset_op.cc", tags=["acme.data"]),
    *habit(60, "acme/core/kernels/op{}.cc"),
    *habit(50, "acme/core/planner/costs/model{}.cc"),
    *habit(20, "acme/core/planner/rule{}.cc", tags=["NFC"]),
    *habit(40, "acme/contrib/tpu/feed{}.py", title="Feed the TPU faster"),
    *habit(1, "acme/contrib/quiet/layer.py"),
    *habit(10, "acme/java/src/main/java/org/acme/Graph{}.java"),
]
