"""Carries a vendor's real patch stacks to the next release, backports to one, and times `patches`.

    python -m tests.benchmarks.patch_stack VENDOR_CLONE UPSTREAM_CLONE \
        'rocm-jaxlib-v{}' 'jax-v{}' 0.6.2 0.7.0 0.7.1 0.8.0

The clones are only read. The two patterns name the vendor's branch and upstream's tag of each
version. Times are medians of CPU time of whole processes, taking turns, with a warm cache.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

from mirrorbot.cli.options import new_context
from mirrorbot.settings.model import Config, Mirror
from mirrorbot.sync.connection import connect
from tests.support.cli import spawn
from tests.support.repos import Repo, run_git

FIXES, RUNS, TARGET = 5, 3, 3.0


class Vendor:
    def __init__(self, folder, clones):
        stores = [run_git(c, "rev-parse", "--absolute-git-dir") + "/objects\n" for c in clones]
        self.fork, self.upstream = Repo(folder / "fork.git"), Repo(folder / "upstream.git")
        for clone, copy in zip(clones, (self.fork, self.upstream), strict=True):
            run_git(folder, "clone", "-q", "--bare", "--shared", str(clone), str(copy))
        # A clone may lack its largest files, and then cannot be fetched from.
        mirror = Mirror(fork=str(self.fork), upstream=str(self.upstream))
        with connect(mirror, new_context(Config())) as connection:
            for repository in (connection.cache.path, self.fork.path):
                (repository / "objects/info").mkdir(exist_ok=True)
                (repository / "objects/info/alternates").write_text("".join(stores))

    def run(self, *words):
        ran = spawn(*words, self.fork, "--upstream", self.upstream, "--json", timeout=3000)
        assert ran.stdout, ran.stderr
        return json.loads(ran.stdout)

    def result(self, *words):
        (result,) = self.run(*words)["results"]
        assert result["outcome"] != "failed", result["reason"]
        return result

    def tagged(self, tag):
        return self.upstream.git("rev-parse", f"{tag}^{{commit}}")

    def lines(self, commit):
        diff = self.fork.git("show", "--format=", "-U0", commit).splitlines()
        return [line for line in diff if line[:1] in "+-" and line[:3] not in ("+++", "---")]

    def git_stops(self, commits, onto):
        """Plain git's tree after picking these, and the commits that it had to skip."""
        work, stops = self.fork.path.with_name("work"), []
        self.fork.git("worktree", "add", "-q", "--detach", "--no-checkout", str(work), onto)
        run_git(work, "sparse-checkout", "set")  # Git checks out what it has to.
        run_git(work, "reset", "-q", "--hard")
        for commit in commits:
            pick = ("cherry-pick", "--no-commit", "--mainline=1", commit)
            if subprocess.run(["git", "-C", work, *pick], capture_output=True).returncode:
                stops.append(commit)
                run_git(work, "reset", "-q", "--hard")
            person = ("-c", "user.name=Tester", "-c", "user.email=tester@example.invalid")
            run_git(work, *person, "commit", "-q", "--allow-empty", "-m", "Pick")
        tree = run_git(work, "rev-parse", "HEAD^{tree}")
        self.fork.git("worktree", "remove", "--force", str(work))
        return tree, stops


def carry(vendor, old, old_tag, new, tag):
    result = vendor.result("sync", "--branch", f"carried/{tag}", "--from", old, "--to", tag)
    counts = Counter(patch["status"] for patch in result["patches"])
    own = vendor.fork.git("rev-list", "--reverse", "--no-merges", old, f"^{vendor.tagged(old_tag)}")
    _, stops = vendor.git_stops(own.split(), vendor.tagged(tag))
    print(f"\n{old} to {tag}: {result['outcome']}; {dict(counts)}; plain git stops {len(stops)}x")
    print(f"  {result['reason']}")
    listed = vendor.fork.git(
        "log", "--no-merges", "--format=%H %at %s", new, f"^{vendor.tagged(tag)}"
    )
    theirs = {
        sha: rest.split(" ", 1) for sha, rest in (n.split(" ", 1) for n in listed.splitlines())
    }
    vendors_lines = set(vendor.fork.git("diff", "-U0", vendor.tagged(tag), new).splitlines())
    for patch in result["patches"]:
        lines = vendor.lines(patch["commit"])
        same = [sha for sha in theirs if lines and vendor.lines(sha) == lines]
        named = [sha for sha, (_, title) in theirs.items() if title[:30] == patch["title"][:30]]
        fate = "the same lines" if same else "other lines" if named else "no such patch"
        added = {line for line in lines if line.startswith("+") and line[1:].strip()}
        fate += f", {len(added & vendors_lines)} of {len(added)} added lines"
        for sha in (same or named)[:1]:
            del theirs[sha]
        print(
            f"  {patch['status']:9} vendor: {fate:40} {patch['commit'][:10]} {patch['title'][:70]}"
        )
    released = int(vendor.upstream.git("log", "-1", "--format=%ct", tag))
    for sha, (time, title) in theirs.items():
        age = "written after the tag" if int(time) > released else "from elsewhere"
        print(f"  only the vendor's, {age}: {sha[:10]} {title[:70]}")


def backport(vendor, branch, tag):
    """Fixes of source files, evenly spaced among the first thousand commits after the tag."""
    later = vendor.upstream.git("rev-list", "--first-parent", "--reverse", f"{tag}..HEAD").split()
    wanted = (
        "--first-parent",
        "--reverse",
        "--no-merges",
        "--format=%H %s",
        f"{tag}..{later[:1000][-1]}",
    )
    fixes = [n[:40] for n in vendor.upstream.git("log", *wanted).splitlines() if n[41:45] == "Fix "]
    next_conflicts = (
        "sync",
        "--branch",
        branch,
        "--to",
        later[:1000][-1],
        "--method",
        "merge",
        "--dry-run",
    )
    before = {each["path"] for each in vendor.result(*next_conflicts)["conflicts"]}
    print(f"\nBackports to {branch}, of {len(fixes)} fixes:")
    agrees = True
    for fix in fixes[len(fixes) // (2 * FIXES) :: len(fixes) // FIXES][:FIXES]:
        tip = vendor.fork.tip(branch)
        result = vendor.result("backport", fix, "--branch", branch)
        commits = [each["commit"] for each in result["backported"]]
        print(f"  {result['outcome']}, {len(commits)} commits: {result['reason']}")
        if result["outcome"] == "proposed" and not result["conflicts"]:
            head = result["proposal_commit"]
            tree = vendor.fork.git("rev-parse", f"{head}^{{tree}}")
            agrees &= vendor.git_stops(commits, tip) == (tree, [])
            for spare in commits[:-1]:
                agrees &= bool(vendor.git_stops([c for c in commits if c != spare], tip)[1])
            vendor.fork.git("update-ref", f"refs/heads/{branch}", head)
    after = {each["path"] for each in vendor.result(*next_conflicts)["conflicts"]}
    print(f"  plain git makes the same trees, and stops without any one earlier commit: {agrees}")
    print(f"  a sync past them conflicts in {len(after)} files; it did in {len(before)} without")
    return agrees and after <= before


def cpu_seconds(vendor, *words):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began = used()
    vendor.run(*words)
    return used() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs=2, type=Path)
    parser.add_argument("branch")
    parser.add_argument("tag")
    parser.add_argument("versions", nargs="+")
    given = parser.parse_args()
    releases = [(given.branch.format(v), given.tag.format(v)) for v in given.versions]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MIRRORBOT_HOME"] = str(Path(folder, "home"))
        vendor = Vendor(Path(folder), [clone.absolute() for clone in given.clones])
        for old, new in pairwise(releases):
            carry(vendor, *old, *new)
        branch, tag = releases[-1]
        commands = [("patches", "--branch", branch), ("sync", "--branch", branch, "--dry-run")]
        rounds = [[cpu_seconds(vendor, *words) for words in commands] for _ in range(RUNS + 1)]
        agrees = backport(vendor, branch, tag)
    patches, dry_run = map(statistics.median, zip(*rounds[1:], strict=True))
    holds = patches / dry_run <= TARGET
    print(f"\npatches {patches:.2f} s; sync --dry-run {dry_run:.2f} s")
    print(f"ratio {patches / dry_run:.2f}x; target {TARGET}x: {'ok' if holds else 'MISSED'}")
    return 0 if holds and agrees else 1


if __name__ == "__main__":
    sys.exit(main())
