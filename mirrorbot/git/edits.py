"""Reads what a commit did to one file, from its record in `git log --raw`.

    :100644 100644 OLD_BLOB NEW_BLOB M

An edit stays this string, since a long range has hundreds of thousands and few are looked into.
"""

_ABSENT = "000000"
_OPPOSITE = {"A": "D", "D": "A"}


def old_blob(edit: str) -> str | None:
    """The content before it, if there was an ordinary file: no link and no submodule."""
    return edit.split()[2] if edit.startswith(":100") else None


def new_blob(edit: str) -> str | None:
    """The content after it, if there is an ordinary file."""
    return edit.split()[3] if edit.startswith("100", 8) else None


def blobs_of(edit: str) -> str:
    """`OLD_BLOB NEW_BLOB`."""
    return edit[15:-2]


def swapped(blobs: str) -> str:
    old, _, new = blobs.partition(" ")
    return f"{new} {old}"


def inverse(edit: str) -> str:
    """The edit that takes this one back."""
    old_mode, new_mode, old, new, letter = edit[1:].split()
    return f":{new_mode} {old_mode} {new} {old} {_OPPOSITE.get(letter, letter)}"


def combined(first: str, second: str) -> str | None:
    """One edit after another. None for a file that was added and deleted again."""
    old_mode, _, old, _, _ = first[1:].split()
    _, new_mode, _, new, _ = second.split()
    if old_mode == new_mode == _ABSENT:
        return None
    letter = "A" if old_mode == _ABSENT else "D" if new_mode == _ABSENT else "M"
    return f":{old_mode} {new_mode} {old} {new} {letter}"
