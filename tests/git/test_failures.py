import pytest

from mirrorbot.errors import MirrorbotError, NeedsPerson, ShutOut, TryLater
from mirrorbot.git.failures import RefLocked, RemoteMoved, explain_remote_failure, gist
from mirrorbot.git.process import GitError

URL = "https://example.invalid/acme/redirect-SSL.git"


@pytest.mark.parametrize(
    ("said", "kind", "words"),
    [
        ("[rejected] (stale info)", RemoteMoved, "kept changing"),
        ("remote: error: cannot lock ref 'a': is at 1 but expected 2", RemoteMoved, "changing"),
        ("remote: error: Unable to create '/a/b.lock': File exists.", RefLocked, "locked"),
        ("[remote rejected] (protected branch hook declined)", NeedsPerson, "protection"),
        (f"fatal: unable to access '{URL}': returned error: 429", TryLater, "limiting"),
        (f"fatal: unable to access '{URL}': returned error: 503", MirrorbotError, "not reach"),
        (f"fatal: unable to access '{URL}': returned error: 301", MirrorbotError, "has moved"),
        (f"fatal: repository '{URL}/' not found", MirrorbotError, "No git repository"),
        ("git@host: Permission denied (publickey).", MirrorbotError, "ssh-agent"),
        ("fatal: sha1 file 'tmp_idx' write error. Out of diskspace", MirrorbotError, "is full"),
        ("fatal: write error: No space left on device", MirrorbotError, "is full"),
        ("due to timeout; `workflows` scope may be required", RemoteMoved, "tries again"),
        ("update workflow `ci.yml` without `workflows` permission", MirrorbotError, "give the App"),
        ("exceeds GitHub's file size limit (pre-receive hook declined)", MirrorbotError, "no file"),
        ("fatal: pack exceeds maximum allowed size", MirrorbotError, "sync in steps"),
        ("GH013: rule violations: Push cannot contain secrets", NeedsPerson, "Secret scanning"),
        ("owner has an IP allow list; returned error: 403", ShutOut, "organisation"),
        ("fatal: something new", GitError, "something new"),
    ],
)
def test_each_cause_is_named(said, kind, words):
    error = explain_remote_failure(URL, said)
    assert (type(error), words in str(error)) == (kind, True), error


def test_the_gist_leaves_out_progress_and_hints():
    said = "Counting objects: 50% (1/2)\rremote: error: No.\nhint: Try harder\nfatal: No.\n"
    assert gist(said) == "No."
