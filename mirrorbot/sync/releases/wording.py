"""Says what became of a new release branch."""

from collections import Counter
from collections.abc import Sequence

from mirrorbot.git.repository import displayable
from mirrorbot.results import Cause, CommitTitle, SyncResult
from mirrorbot.sync.build.candidates import Candidate
from mirrorbot.sync.describe.description import Findings
from mirrorbot.sync.releases.stacking import Stacking
from mirrorbot.sync.stored.markers import proposal_branch
from mirrorbot.wording import counted, listed


def created(stacking: Stacking, candidate: Candidate, findings: Findings) -> str:
    carrying, counts = stacking.carrying, Counter(patch.status for patch in candidate.patches)
    patches = counted(counts["unchanged"] + counts["adjusted"], "patch", "patches")
    has_old_tip = stacking.connection.cache.contains(candidate.commit, carrying.old_tip)
    if has_old_tip and stacking.work.own and not candidate.patches:
        patches = "all"  # A person has merged the old branch, so no patch was copied.
    news = (
        f"Created {stacking.branch} from upstream's {carrying.label} with {patches} of "
        f"{carrying.old_branch}"
    )
    if counts["adjusted"]:
        news += f" ({counts['adjusted']:,} adjusted)"
    if counts["taken"]:
        news += f"; upstream has {counts['taken']:,} more"
    if left_out := left_behind(candidate, findings):
        news += f"; it leaves out {left_out}"
    return f"{news}."


def left_behind(candidate: Candidate, findings: Findings) -> str:
    """What the old branch has and the new one lacks, beside the patches that upstream has."""
    accounted = {patch.commit for patch in candidate.patches}
    others = [commit for commit in candidate.dropped if commit.commit not in accounted]
    parts = []
    if skipped := skipped_patches(candidate):
        patches = counted(len(skipped), "patch", "patches")
        parts.append(f"{patches} that a person skipped ({_named(skipped)})")
    if findings.left_behind:
        parts.append(f"{counted(findings.left_behind, 'upstream commit')} of the old release")
    if others:
        parts.append(f"{counted(len(others), 'reverted or repeated commit')} ({_named(others)})")
    return listed(parts)


def skipped_patches(candidate: Candidate) -> tuple[CommitTitle, ...]:
    return tuple(CommitTitle(p.commit, p.title) for p in candidate.patches if p.status == "skipped")


def _named(commits: Sequence[CommitTitle]) -> str:
    return listed([f"{each.commit[:10]} {each.title[:60]}" for each in commits], 3)


def not_finished(result: SyncResult, stacking: Stacking, candidate: Candidate, command: str) -> str:
    branch, carrying = stacking.branch, stacking.carrying
    paths = [displayable(path) for path in sorted(candidate.conflicts or candidate.stops)]
    files = f"{counted(len(paths), 'file')} ({listed(paths, 3)})"
    stack = f"the patches of {carrying.old_branch} on {carrying.label}"
    land = "merge it" if stacking.lands_on != branch else f"push it to {branch}"
    match result.cause:
        case Cause.CONFLICT:
            left = sum(patch.status == "left" for patch in candidate.patches)
            first = "run this without --dry-run, then " if result.dry_run else "run "
            reason = f"{left:,} of {stack} would stop, in {files}; {first}`{command}`."
        case Cause.RESOLUTIONS_NEED_REVIEW:
            reason = (
                f"{proposal_branch(branch)} holds {stack}, with the conflicts in {files} resolved; "
                f"look that over and {land}."
            )
        case Cause.NEEDS_MERGE:
            reason = f"{proposal_branch(branch)} holds {stack}; {land} when it is ready."
        case Cause.VERIFY_FAILED:
            places = f"{proposal_branch(branch)} or {carrying.old_branch}"
            reason = f"`verify` failed on {stack}; push a fix to {places}."
        case Cause.CLOSED:
            reason = "Its pull request was closed unmerged; reopen it, or sync with --redo."
        case _:
            reason = result.reason
    return f"{branch} has not been created yet. {reason}"
