"""Turns what git says about a remote into the cause and the remedy."""

import re

from mirrorbot.errors import MirrorbotError, NeedsPerson, ShutOut, TryLater
from mirrorbot.git.process import GitError


class RemoteMoved(TryLater):
    """A ref changed between our look and our fetch or push."""


class RefLocked(TryLater):
    """Another git is changing a ref, or died while it did."""


class Unauthenticated(MirrorbotError):
    """The server wants credentials, or other ones."""


class LargeFileAbsent(MirrorbotError):
    """The side that should send a Git LFS object does not have it."""


DISK_FULL = r"No space left|Disk quota|[Oo]ut of disk|File too large"
CHECKED_OUT = (
    "The branch is checked out in {url}, so git will not move it; sync the repository that this "
    "clone pushes to, or switch the clone to another branch."
)
# The first match wins, so the specific causes come before the general ones.
_CAUSES: tuple[tuple[str, type[MirrorbotError], str], ...] = (
    (
        DISK_FULL,
        MirrorbotError,
        "A disk is full while working with {url} ({said}); free some space and run again.",
    ),
    (
        r"Unable to determine if workflow|timeout; .?workflows?.? scope may be required",
        RemoteMoved,  # So that the run pushes again, which usually works.
        "{url} timed out while it checked the push for workflow files; the next run tries again. "
        "If it keeps happening, the `workflows` permission avoids that check.",
    ),
    (
        r"without .?workflows?.? (permission|scope)",
        MirrorbotError,
        "{url} refused commits that change workflow files; give the App the `workflows` "
        "permission, or the token the `workflow` scope (GITHUB_TOKEN in Actions cannot have it).",
    ),
    (
        r"exceeds GitHub's file size limit|GH001",
        MirrorbotError,
        "{url} takes no file over its size limit, in any commit of any push ({said}); if "
        "upstream has since removed the file, method `squash` leaves it out.",
    ),
    (
        r"pack exceeds maximum allowed size",
        MirrorbotError,
        "{url} refused the push as too large ({said}); sync in steps with --to.",
    ),
    (
        r"denying (non-fast-forward|ref deletion)",
        NeedsPerson,
        "{url} lets no branch be rewritten or deleted ({said}); unset its "
        "`receive.denyNonFastForwards` or `receive.denyDeletes`, or do without that.",
    ),
    (
        r"\((stale info|fetch first|non-fast-forward|already exists)\)|but expected"
        r"|reference already exists|incorrect old value|couldn't find remote ref"
        r"|not our ref|unadvertised object|no such remote ref",
        RemoteMoved,
        "{url} kept changing during the sync; the next run will pick that up.",
    ),
    (
        r"remote: .*Unable to create '.*\.lock': File exists",
        RefLocked,
        "A ref of {url} is locked ({said}); a later run will go on, unless a crash there left "
        "the lock file, which then has to be deleted.",
    ),
    (
        r"does not support this repository's hash algorithm|mismatched algorithms"
        r"|unexpected capabilities\^\{\}",
        MirrorbotError,
        "{url} has another object format than upstream, and git cannot mix SHA-1 with SHA-256; "
        "create the fork with the same `git init --object-format` as upstream.",
    ),
    (
        r"dubious ownership",
        MirrorbotError,
        "{url} belongs to another user; run the bot as that user, or trust the folder with "
        "`git config --global --add safe.directory {url}`.",
    ),
    (
        r"\(missing\) |missing or corrupt local objects|Unable to find source for object"
        r"|remote missing object|\[[0-9a-f]{64}\] .*\[(404|410)\]",
        LargeFileAbsent,
        "A Git LFS object could not be copied for {url} ({said}); run again.",
    ),
    (r"branch is currently checked out", MirrorbotError, CHECKED_OUT),
    (
        r"' exists; cannot create '|cannot process '.*' and '.*' at the same time",
        MirrorbotError,
        "Git cannot have both a branch NAME and a branch NAME/OTHER in {url} ({said}); rename "
        "the one that is there, or map the new one to another name.",
    ),
    (
        r"underlying transport does not support|operation not supported by protocol",
        MirrorbotError,
        "{url} can be read but not pushed to; if it is a bundle, make a fork from it with "
        "`git clone --bare`.",
    ),
    (
        r"(?i)push protection|cannot contain secrets",
        NeedsPerson,
        "Secret scanning in {url} refused upstream's commits ({said}); allow the secret in the "
        "fork's security settings.",
    ),
    (
        r"IP allow list|SAML",
        ShutOut,
        "The organisation behind {url} refuses this token ({said}); authorise the token for it, "
        "or run from an address that it allows.",
    ),
    (
        r"hook declined|protected branch|GH006|GH013|rule violations",
        NeedsPerson,
        "Branch protection or a hook of {url} refused the push ({said}); let the bot push "
        "there, or make the change yourself.",
    ),
    (
        r"does not support --atomic|deny updating a hidden ref|funny ref",
        MirrorbotError,
        "{url} does not take atomic pushes to refs/mirrorbot/ ({said}), which syncs need in "
        "order to be safe; allow those refs on the server.",
    ),
    (
        r"returned error: 30[1278]|redirecting to|from redirection|redirects followed",
        MirrorbotError,
        "{url} has moved (it answers with a redirect); use its new name or URL.",
    ),
    (
        r"returned error: 429",
        TryLater,
        "{url} is limiting our requests; a later run will go on.",
    ),
    (
        r"could not read (Username|Password)|Authentication failed|returned error: 401"
        r"|Invalid username or",
        Unauthenticated,
        "Authentication to {url} failed: the token is missing, wrong or expired, or the "
        "repository does not exist; check the address and give a valid token for it.",
    ),
    (
        r"returned error: 403|Permission to .* denied|Write access to repository not granted",
        MirrorbotError,
        "{url} denied access ({said}); use credentials with permission to read upstream and "
        "to write to the fork.",
    ),
    (
        r"REMOTE HOST IDENTIFICATION HAS CHANGED",
        MirrorbotError,
        "SSH refused the connection to {url}, whose host key differs from the one in known_hosts; "
        "find out why before you replace it there.",
    ),
    (
        r"unable to create temporary object directory|insufficient permission for adding",
        MirrorbotError,
        "{url} could not store the push ({said}); let this user write to the repository's "
        "folder, and see that its disk has room.",
    ),
    (
        r"Permission denied \(|Host key verification failed",
        MirrorbotError,
        "SSH refused the connection to {url} ({said}); load a key into ssh-agent and add the "
        "host to known_hosts, since the bot cannot answer prompts.",
    ),
    (
        r"Could not resolve|Failed to connect|Couldn't connect|Connection (refused|reset|closed)"
        r"|timed out|unreachable|No route to host|Empty reply|returned error: 5\d\d|SSL|TLS"
        r"|certificate|unable to connect|Operation too slow",
        MirrorbotError,
        "Could not reach {url} ({said}); check the address and the network, then run again.",
    ),
    (
        r"not appear to be a git repository|repository .*not found|returned error: 404"
        r"|is this a git repository|not exported",
        MirrorbotError,
        "No git repository was found at {url}; check the address, and give a token if it is "
        "private.",
    ),
)
_CHATTER = re.compile(
    r"\d+% \(|objects:|^Total \d|^Delta comp|^hint:|^To |^Done$|^From |^[-* ]*$"
    r"|^Could not read from remote|^Please make sure you have|^and the repository exists"
)


def explain_remote_failure(url: str, transcript: str) -> MirrorbotError:
    said = gist(transcript)
    # A repository may well be called `openssl` or `redirector`.
    evidence = transcript.replace(url, "")
    if url.startswith(("/", "file://")) and "not appear to be a git repository" in evidence:
        return MirrorbotError(f"No git repository was found at {url}; check the folder's path.")
    for pattern, error_class, message in _CAUSES:
        if re.search(pattern, evidence):
            return error_class(message.format(url=url, said=said))
    return GitError(f"Git could not work with {url} ({said}); fix that and run again.")


def gist(transcript: str) -> str:
    """Git's own words, on one line and without its progress reports."""
    lines = (
        re.sub(r"^(remote|fatal|error): ?(error: )?", "", line).strip()
        for line in transcript.splitlines()
    )
    said = "; ".join(dict.fromkeys(line for line in lines if not _CHATTER.search(line)))
    return " ".join(said.split())[:300] or "git gave no reason"
