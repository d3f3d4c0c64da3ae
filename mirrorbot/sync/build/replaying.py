"""The replay method: the fork's patches, copied onto upstream."""

from collections.abc import Sequence
from dataclasses import replace

from mirrorbot.git.committing import Committer
from mirrorbot.git.repository import Commit, Repository, displayable
from mirrorbot.git.trees import with_parents
from mirrorbot.merging.merger import Merge, Merger
from mirrorbot.results import CommitTitle
from mirrorbot.sync.build.candidates import Candidate, Materials, adopting
from mirrorbot.sync.build.persons_work import PersonsStack
from mirrorbot.sync.build.taken import held_since
from mirrorbot.sync.observe.ownership import ForkWork
from mirrorbot.sync.stack.accounts import accounts, accounts_of_copies
from mirrorbot.sync.stack.carried import live_patches
from mirrorbot.sync.stack.content import holds
from mirrorbot.sync.stack.lines import patch_ids
from mirrorbot.sync.stack.picking import Stack, restack
from mirrorbot.sync.stack.twins import backports, twins_by_message
from mirrorbot.sync.stored.provenance import is_tracked_path
from mirrorbot.wording import listed


def checked_stack(
    materials: Materials,
    work: ForkWork,
    persons_head: str | None = None,
    lost_upstream: str | None = None,
) -> Candidate:
    """The fork's patches on top of upstream, by the bot or by a person, if that loses nothing."""
    cache, fork_branch = materials.cache, materials.fork_branch
    if persons_head and cache.contains(persons_head, fork_branch.tip):
        return adopting(materials, persons_head, linear=False)
    if persons_head:
        stack = _adopting_stack(materials, persons_head, work.own)
    else:
        stack = replaying(materials, work.own)
    unreplayed = [*work.carriers, *(commit for commit in work.own if len(commit.parents) > 1)]
    if fork_branch.view != fork_branch.tip and fork_branch.landing:
        unreplayed.append(cache.commit(fork_branch.landing.after))
    if stack.conflicts or stack.obstacle or not unreplayed:
        return stack
    astray = _unlike_a_merge(materials, stack, work, lost_upstream)
    if persons_head:
        astray -= _settled_by_hand(materials, persons_head, work.own)
    if not astray:
        return stack
    touched = cache.paths_by_commit(unreplayed)
    culprit = max(reversed(unreplayed), key=lambda commit: len(astray & touched[commit.sha]))
    obstacle = (
        f"Replaying would lose changes to {listed(tuple(map(displayable, sorted(astray))), 3)}, as "
        f"the merge or squash {culprit.sha[:10]} holds more than a patch; turn them into an "
        "ordinary commit, or use the merge method."
    )
    return replace(stack, obstacle=obstacle)


def replaying(materials: Materials, own: Sequence[Commit]) -> Candidate:
    """The fork's patches on top of upstream, without those that upstream has taken."""
    cache, fork_branch, target = materials.cache, materials.fork_branch, materials.target
    commits = [commit for commit in own if len(commit.parents) < 2]
    patches = live_patches(cache, fork_branch.tip, own)
    bottom = commits[0].parents[0] if commits and commits[0].parents else fork_branch.tip
    stack = Stack(materials.merger, materials.committer, materials.with_kept_paths(target, bottom))
    taken = restack(stack, patches, _in_upstream(materials, patches, stack.base))
    patch_accounts = accounts(stack, patches, taken)
    if stack.stopped_at:
        stopped = materials.conflicted(Merge(stack.tree, stack.conflicts, stack.stops))
        return replace(
            stopped,
            patches=patch_accounts,
            stack_so_far=stack.stopped_at,
            patches_left=tuple(stack.left),
        )
    head = materials.with_kept_paths(stack.head, fork_branch.tip)
    dropped = tuple(CommitTitle(c.sha, c.title) for c in commits if c.sha not in stack.copies)
    return Candidate(
        head, head, "reset", stops=stack.stops, patches=patch_accounts, dropped=dropped
    )


def _in_upstream(materials: Materials, patches: Sequence[Commit], onto: str) -> set[str]:
    """The patches that upstream has taken, and those that were backported from it."""
    cache, target, view = materials.cache, materials.target, materials.fork_branch.view
    bases = cache.merge_bases(view, target)
    if not (patches and bases):
        return set()
    twins = twins_by_message(patches, cache.commits(target, f"^{view}"), None)
    tree = cache.commit(onto).tree
    taken = held_since(cache, patches, bases[0], onto, twins)
    return taken | backports(cache, [p for p in patches if p.sha not in taken], twins, tree)


def _adopting_stack(materials: Materials, head: str, own: Sequence[Commit]) -> Candidate:
    """A patch stack that a person rebased by hand and pushed as the proposal."""
    cache, fork_branch = materials.cache, materials.fork_branch
    commits = [commit for commit in own if len(commit.parents) < 2]
    patches = live_patches(cache, fork_branch.tip, own)
    theirs = PersonsStack(cache, fork_branch, materials.target, head)
    copies = theirs.copies_of(commits)
    gone = [commit for commit in commits if commit.sha not in copies]
    plain = replace(materials, merger=Merger(cache, materials.kept), committer=Committer(cache))
    by_bot = {a.commit: a for a in replaying(plain, own).patches} if gone else {}
    taken = {sha for sha, account in by_bot.items() if account.status == "taken"}
    missing = [
        c for c in gone if c.sha in by_bot.keys() - taken and not holds(cache, theirs.tree, c)
    ]
    # Git stopped at these, so it was a person who chose to skip them.
    skipped = {c.sha for c in missing if by_bot[c.sha].status == "left" and theirs.was_shown(c)}
    candidate = Candidate(
        head,
        head,
        "reset",
        patches=accounts_of_copies(cache, patches, copies, taken, skipped),
        dropped=tuple(CommitTitle(c.sha, c.title) for c in gone),
    )
    if lost := next((commit for commit in missing if commit.sha not in skipped), None):
        fault = f"lacks the fork's commit {lost.sha[:10]} ({lost.title}); add it"
    elif back := theirs.revived(commits, patches):
        fault = f"still has {back.sha[:10]} ({back.title}), which the fork has taken out; drop it"
    else:
        return candidate
    return replace(candidate, obstacle=materials.obstacle(fault))


def _unlike_a_merge(
    materials: Materials, stack: Candidate, work: ForkWork, lost_upstream: str | None
) -> set[str]:
    """Replaying skips merges and squashes, and with them whatever a person changed in one."""
    cache, ours, target = materials.cache, materials.fork_branch.view, materials.target
    # What the fork stood on is meant to go, be it an older release or a rewritten history, so
    # the target counts as following it.
    branch = {commit.sha: commit for commit in (*work.own, *work.carriers)}
    stood_on = {parent for c in branch.values() for parent in c.parents if parent not in branch}
    stood_on.update(cache.merge_bases(ours, lost_upstream) if lost_upstream else ())
    theirs = with_parents(cache, cache.commit(target).tree, [target, *sorted(stood_on)])
    merged = Merger(cache, materials.kept).merge(ours, theirs)
    dropped = cache.paths_by_commit([cache.commit(each.commit) for each in stack.dropped])
    settled = merged.conflicts.keys() & set().union(*dropped.values()) | stack.stops.keys()
    settled -= _edited_in_merges(cache, list(branch.values()), settled)
    differing = cache.changes(stack.commit, merged.tree).keys() | merged.conflicts.keys()
    return {path for path in differing - settled if not is_tracked_path(path)}


def _edited_in_merges(cache: Repository, commits: Sequence[Commit], paths: set[str]) -> set[str]:
    """Those of the paths to which a merge added lines although git had not stopped there."""
    merges = [commit for commit in commits if len(commit.parents) == 2] if paths else []
    touched, edited = cache.paths_by_commit(merges), set()
    for merge in merges:
        if paths & touched[merge.sha] and cache.merge_bases(*merge.parents):
            plain = Merger(cache).merge(*merge.parents)
            own = cache.changes(merge.parents[1], merge.sha).keys() - plain.conflicts.keys()
            edited |= paths & own & cache.changes(plain.tree, merge.tree).keys()
    return edited


def _settled_by_hand(materials: Materials, head: str, own: Sequence[Commit]) -> set[str]:
    """The paths that a person's stack changes otherwise than the fork's patches do."""
    cache = materials.cache
    stack = cache.commits("--no-merges", head, f"^{materials.target}")
    ids = patch_ids(cache, [commit.sha for commit in (*stack, *own)])
    originals = {ids.get(commit.sha) for commit in own}
    edited = [commit for commit in stack if ids.get(commit.sha) not in originals]
    return set().union(*cache.paths_by_commit(edited).values())
