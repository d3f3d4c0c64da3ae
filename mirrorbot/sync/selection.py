"""Chooses the refs that a mirror follows. Syncs, the fleet's survey and webhooks all ask here.

A list of globs takes a name if one of them matches and no `!exclusion` does, in any order.
"""

import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.listing import HEADS, TAGS
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.stored.markers import PROPOSAL_PREFIX

LAST_CLEAN = "last-clean"


def selects(globs: Sequence[str], name: str) -> bool:
    included = any(fnmatchcase(name, glob) for glob in globs if not glob.startswith("!"))
    return included and not _is_excluded(globs, name)


def selected(globs: Sequence[str], names: Iterable[str]) -> list[str]:
    return [name for name in names if selects(globs, name)]


def _is_excluded(globs: Sequence[str], name: str) -> bool:
    return any(fnmatchcase(name, glob[1:]) for glob in globs if glob.startswith("!"))


def branch_pairs(connection: Connection) -> dict[str, str]:
    """Each of the fork's branches, with its upstream branch."""
    mirror, fork, upstream = connection.mirror, connection.fork, connection.upstream
    if mirror.branches:
        if pairs := followed_branches(mirror, upstream.branches):
            return pairs
        raise nothing_matches(connection)
    if mirror.fork is None:
        watched = watched_branch(connection)
        return {watched: watched}
    source = mirror.upstream_branch or upstream.default_branch()
    return {mirror.branch or (fork.default_branch() if fork.branches else source): source}


def nothing_matches(connection: Connection) -> MirrorbotError:
    upstream, globs = connection.upstream.endpoint.name, ", ".join(connection.mirror.branches)
    return MirrorbotError(f"No branch of {upstream} matches {globs}; fix `branches`.")


def watched_branch(connection: Connection) -> str:
    """The branch of a mirror that has no fork, which either setting may name."""
    mirror = connection.mirror
    return mirror.upstream_branch or mirror.branch or connection.upstream.default_branch()


def followed_branches(mirror: Mirror, upstream_branches: Iterable[str]) -> dict[str, str]:
    """What `branches` makes of these: each of the fork's branches, with its upstream branch."""
    names = sorted(name for name in upstream_branches if not name.startswith(PROPOSAL_PREFIX))
    pairs = map_branches(mirror.branches, names)
    # --branch picks one of a rule's many.
    return {ours: theirs for ours, theirs in pairs.items() if mirror.branch in (None, ours)}


def map_branches(rules: Sequence[str], names: Iterable[str]) -> dict[str, str]:
    names = [name for name in names if not _is_excluded(rules, name)]
    pairs: dict[str, str] = {}
    for glob, renamed in _mappings(rules):
        for name in selected([glob], names):
            branch = renamed.replace("*", _starred_part(glob, name)) or name
            if pairs.setdefault(branch, name) != name:
                raise MirrorbotError(
                    f"Upstream's {pairs[branch]} and {name} would both go to {branch}; "
                    "fix `branches`."
                )
    return pairs


def makes_branch(rule: Mirror, branch: str) -> bool:
    """Whether `branches` would make this branch of the fork, if upstream had its source."""
    for glob, renamed in _mappings(rule.branches):
        if not fnmatchcase(branch, renamed or glob):
            continue
        source = re.sub(r"\*(.*\*)?", "*", glob).replace("*", _starred_part(renamed, branch))
        if not _is_excluded(rule.branches, source if renamed else branch):
            return True
    return False


def unpaired_branches(mirror: Mirror, pairs: Iterable[str], branches: Iterable[str]) -> list[str]:
    """The fork's branches that `branches` could have made, but that have no source upstream."""
    return [
        branch
        for branch in sorted(set(branches).difference(pairs))
        if makes_branch(mirror, branch)
        and mirror.branch in (None, branch)
        and not branch.startswith(PROPOSAL_PREFIX)
    ]


def _mappings(rules: Sequence[str]) -> list[tuple[str, str]]:
    return [rule.partition(":")[::2] for rule in rules if not rule.startswith("!")]


def _starred_part(glob: str, name: str) -> str:
    """What lies between the glob's first star and its last."""
    fixed = re.sub(r"\[.[^\]]*\]", "?", glob).split("*")
    return name[len(fixed[0]) : len(name) - len(fixed[-1])]


def release_branches(mirror: Mirror, tags: Iterable[str]) -> dict[str, str]:
    """Each of these tags that `releases` takes, with the name of its branch."""
    if not (rule := mirror.releases):
        return {}
    return {tag: rule.branch.replace("{tag}", tag) for tag in selected(rule.tags, tags)}


def release_tag(mirror: Mirror, branch: str) -> str | None:
    """The tag that `releases` would make this branch for."""
    before, _, after = (mirror.releases.branch if mirror.releases else "").partition("{tag}")
    tag = branch.removeprefix(before).removesuffix(after)
    return tag if release_branches(mirror, [tag]).get(tag) == branch else None


def target_globs(mirror: Mirror) -> tuple[str, ...]:
    """The tag globs in `to`. Empty if it names one thing, such as a commit, a tag or a date."""
    if isinstance(mirror.to, str):
        return (mirror.to,) if re.search(r"[*?\[]", mirror.to) else ()
    return mirror.to or ()


def decides_target(mirror: Mirror, ref: str) -> bool:
    """Whether this ref of upstream's has a say in what `to` or `releases` comes to."""
    releases = mirror.releases.tags if mirror.releases else ()
    tag = ref.removeprefix(TAGS)
    if tag != ref and (selects(target_globs(mirror), tag) or selects(releases, tag)):
        return True
    if not isinstance(mirror.to, str):
        return False
    name = re.split(r"[~^]|@\{", mirror.to)[0]
    return ref in (name, f"refs/{name}", TAGS + name, HEADS + name)


def target_refs(mirror: Mirror, under: Callable[[str], Mapping[str, str]]) -> dict[str, str]:
    """The refs that `decides_target` takes. `under` lists a folder, and is called only at need."""
    names_one = mirror.to not in (None, LAST_CLEAN) and not target_globs(mirror)
    has_globs = target_globs(mirror) or mirror.releases
    return {
        folder + name: sha
        for folder in ((HEADS, TAGS) if names_one else (TAGS,) if has_globs else ())
        for name, sha in sorted(under(folder).items())
        if decides_target(mirror, folder + name)
    }


def follows(mirror: Mirror, ref: str, default_branch: str) -> bool:
    """Whether a change to this ref of upstream's is worth a sync."""
    if decides_target(mirror, ref):
        return True
    if ref.startswith(TAGS):
        return selects(mirror.tags, ref.removeprefix(TAGS))
    if mirror.branches:
        return ref.startswith(HEADS) and bool(followed_branches(mirror, [ref.removeprefix(HEADS)]))
    watched = mirror.branch if mirror.fork is None else None
    return ref == HEADS + (mirror.upstream_branch or watched or default_branch)


def shadowed_by(name: str, branches: Container[str]) -> str | None:
    """What a tag of this name would hide from git, which tries tags first; None if nothing."""
    if name == "HEAD" or name.startswith(("refs/", "heads/", "remotes/", "tags/")):
        return name if name == "HEAD" else f"the ref refs/{name.removeprefix('refs/')}"
    branch = name.removeprefix("origin/")
    is_a_branch = branch in branches or branch.startswith(PROPOSAL_PREFIX)
    return f"the branch {branch}" if is_a_branch else None
