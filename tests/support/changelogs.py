"""Changelogs and proposals made in memory, for tests of what people read."""

from dataclasses import replace
from hashlib import sha1

from mirrorbot.changelog.model import Area, Change, ChangelogOptions, FoldedGroup
from mirrorbot.changelog.summary import summarise
from mirrorbot.render.views import ProposalView
from mirrorbot.results import CommitTitle, Conflict, TakenPatch

UPSTREAM_URL = "https://github.com/example/engine"
FORK_URL = "https://github.com/acme/engine"


def commit_id(seed):
    return sha1(ascii(seed).encode()).hexdigest()


def change(title, area="Core", **fields):
    fields.setdefault("commits", [commit_id(title)])
    fields.setdefault("paths", fields.get("fork_paths", ["src/core.py"]))
    return Change(title, area=area, touches_fork=bool(fields.get("fork_paths")), **fields)


def series(title, count, reason="generated", **fields):
    return FoldedGroup(reason, title, [commit_id((title, n)) for n in range(count)], **fields)


def changelog_of(*changes, folded=(), muted=(), against_fork=False, **options):
    areas = {}
    for item in changes:
        areas.setdefault(item.area, Area(item.area, [], item.area in muted)).changes.append(item)
    commits = {commit for item in (*changes, *folded) for commit in item.commits}
    return summarise(
        len(commits),
        list(areas.values()),
        folded,
        options=ChangelogOptions(**options),
        against_fork=against_fork,
    )


def sample_changelog():
    """One of everything."""
    changelog = changelog_of(
        change("Fix a typo in the guide", "Compiler", kind="docs", paths=["compiler/README.md"]),
        change(
            "Add a `fuse_loops` pass",
            "Compiler",
            kind="feature",
            tags=["GPU"],
            origin_ids=["100000001"],
            author="Test Author",
            fork_paths=["compiler/passes.py"],
        ),
        change("Cache layouts", "Compiler", status="rolled-back", origin_ids=["100000002"]),
        change("Remove the deprecated `run_all` function", "Runtime", pull_request=41),
        change("Deprecate `Session.reset`", "Runtime", release_note="Use `Session.close`."),
        change("Pool threads", "Runtime", status="rollback", undoes_fork_content=True),
        change("Fix a heap buffer overflow in the PNG reader", "Images", kind="fix"),
        change("Read vector<int> as @user asked in #12", "Images", status="relanded"),
        change("Test on Python 3.13", "Build", paths=[".github/workflows/test.yml"]),
        change("Upgrade zlib to 1.3", "Build", paths=["MODULE.bazel"]),
        change("Reword the home page", "Website"),
        folded=[series("Update generated docs", 12), series("Merges", 3, "merge")],
        muted=["Website"],
        against_fork=True,
        watch_words=("PNG",),
    )
    changelog.closing_references = ["#12", "example/tools#7"]
    return changelog


def proposal_of(changelog, **fields):
    view = ProposalView(
        fork="acme/engine",
        branch="main",
        proposal_branch="mirrorbot/main",
        upstream="example/engine",
        upstream_owner="example",
        upstream_branch="main",
        upstream_commit=commit_id("tip"),
        method="auto",
        changelog=changelog,
        upstream_web_url=UPSTREAM_URL,
        fork_web_url=FORK_URL,
    )
    return replace(view, **fields)


def titled(*titles):
    return tuple(CommitTitle(commit_id(title), title) for title in titles)


def conflicted_proposal():
    return proposal_of(
        sample_changelog(),
        resolve_command=("mirrorbot", "resolve", "acme/engine", "--config", "my forks.yml"),
        conflicts=(
            Conflict(
                "compiler/passes.py",
                "content",
                titled("Add a `fuse_loops` pass", *(f"Tune pass {n}" for n in range(16))),
                titled("Support our accelerator"),
            ),
            Conflict("io/png.py", "modify/delete", titled("Drop it"), titled("Patch"), ("png.py",)),
        ),
        last_clean_commit=commit_id("clean"),
        kept_paths=(".github/workflows/test.yml",),
        taken=(TakenPatch(commit_id("ours"), "Fix a leak", commit_id("theirs"), "patch-id"),),
        dropped=titled("Work around an old compiler"),
        notes=("Upstream renamed its default branch from master to main.",),
    )
