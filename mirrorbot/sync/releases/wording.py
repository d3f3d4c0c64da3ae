"""Says what became of a new release branch."""

from collections import Counter

from mirrorbot.git.repository import displayable
from mirrorbot.results import Cause, SyncResult
from mirrorbot.sync.build.candidates import Candidate
from mirrorbot.sync.describe.description import Findings
from mirrorbot.sync.releases.stacking import Stacking
from mirrorbot.sync.stored.carrying import Carrying
from mirrorbot.sync.stored.markers import proposal_branch
from mirrorbot.wording import counted, listed


def created(branch: str, carrying: Carrying, candidate: Candidate, findings: Findings) -> str:
    counts = Counter(patch.status for patch in candidate.patches)
    patches = counted(counts["unchanged"] + counts["adjusted"], "patch", "patches")
    news = (
        f"Created {branch} from upstream's {carrying.label} with {patches} of {carrying.old_branch}"
    )
    if counts["adjusted"]:
        news += f" ({counts['adjusted']:,} adjusted)"
    if counts["taken"]:
        news += f"; upstream has {counts['taken']:,} more"
    if left_out := left_behind(carrying, candidate, findings):
        news += f"; it leaves out {left_out}"
    return f"{news}."


def left_behind(carrying: Carrying, candidate: Candidate, findings: Findings) -> str:
    """What the old branch has and the new one lacks, beside the patches that upstream has."""
    taken = {patch.commit for patch in candidate.patches if patch.status == "taken"}
    names = [f"{c.commit[:10]} {c.title[:60]}" for c in candidate.dropped if c.commit not in taken]
    parts = []
    if findings.left_behind:
        parts.append(f"{counted(findings.left_behind, 'upstream commit')} of the old release")
    if names:
        commits = counted(len(names), "commit")
        parts.append(f"{commits} that were reverted, repeated or skipped ({listed(names, 3)})")
    return " and ".join(parts)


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
        case Cause.CLOSED:
            reason = "Its pull request was closed unmerged; reopen it, or sync with --redo."
        case _:
            reason = result.reason
    return f"{branch} has not been created yet. {reason}"
