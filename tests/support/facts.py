"""A tree as a dictionary, so that a test can work out a merge without git or the product.

A fact is a line, `set KEY VALUE`. Slots lie far apart in a few long files, which a fact of their
own places; any other key is a small file.
"""

FILES = ("a", "b")
SLOTS = tuple(f"{file}{number}" for file in FILES for number in range(3))
KEPT = "ci"
START = dict.fromkeys([*SLOTS, KEPT], "start") | {f"path-{file}": f"{file}.txt" for file in FILES}
CONFLICT = "<conflict>"
MARKED = "marked"
"""The key of a file that holds conflict markers."""


def files_of(facts):
    files = {}
    for key, value in facts.items():
        if key.startswith("path-"):
            slots = [slot for slot in SLOTS if slot[0] == key[-1]]
            lines = [f"set {key} {value}"]
            for slot in slots:
                lines += [
                    *(f"{n} lines before {slot}" for n in range(6)),
                    f"set {slot} {facts[slot]}",
                ]
            files[value] = "\n".join(lines) + "\n"
        elif key == MARKED:
            files[key] = f"<<<<<<< ours\nset {key} {value}\n=======\n>>>>>>> theirs\n"
        elif key not in SLOTS:
            files[key] = f"set {key} {value}\n"
    return files


def edits_between(old, new):
    """As `Repo.commit` takes them."""
    before, after = files_of(old), files_of(new)
    return {p: after.get(p) for p in before | after if before.get(p) != after.get(p)}


def read_facts(repo, *revision):
    """Of a commit, or of the work tree. A key that has two values is a CONFLICT."""
    facts = {}
    for line in repo.git("grep", "-h", "^set ", *revision).splitlines():
        _, key, value = line.split()
        facts[key] = value if facts.get(key, value) == value else CONFLICT
    return facts


def merged(base, ours, theirs):
    def pick(key):
        old, our, their = base.get(key), ours.get(key), theirs.get(key)
        return their if our == old else our if their in (old, our) else CONFLICT

    return {key: value for key in ours | theirs if (value := pick(key))}


def differing(one, other):
    return {key for key in one | other if one.get(key) != other.get(key)}
