"""The parts of a dialect. Each is optional, and is made of regular expressions unless it says."""

from typing import NamedTuple


class Form(NamedTuple):
    cue: str
    """Plain text. Most messages lack it, and so are spared the pattern."""
    pattern: str


class Dialect(NamedTuple):
    merge_headings: tuple[Form, ...] = ()
    """How the message of a merged pull request opens, which its cue does too.

    The pattern has the group `number`, and may have `title` and `branch`.
    """
    merge_footers: tuple[str, ...] = ()
    """Lines of such a message that the forge wrote."""
    entry_headers: tuple[Form, ...] = ()
    """The line before each change of a batch, with the group `id` and perhaps `author`."""
    id_labels: tuple[str, ...] = ()
    """The labels of lines such as `LABEL: ID`, whose id stays with a change wherever it goes."""
    fallback_id_labels: tuple[str, ...] = ()
    """Plain labels of ids that identify a change only when it has no other."""
    other_labels: tuple[str, ...] = ()
    """The labels of other lines that the tool adds, which are left out of the body."""
    reverts_id: tuple[str, ...] = ()
    """How a line opens that goes on with the number of a change that is undone."""
    reverts_commit: tuple[str, ...] = ()
    """The same for a commit's id, up to the space before it."""
    reverts_pull_request: tuple[str, ...] = ()
    """The same for a pull request's number."""
    generated_titles: tuple[str, ...] = ()
    """How a robot that regenerates files opens its titles. What matches names their group."""
    upgrade_titles: tuple[str, ...] = ()
    """The same for a robot that moves a pin."""
    upgrade_bots: tuple[str, ...] = ()
    """How the names of authors who only upgrade dependencies begin, as plain lower-case text."""
