"""The refs that a remote has, and how to read them from git's output."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

HEADS, TAGS = "refs/heads/", "refs/tags/"
LISTED_FOLDERS = (HEADS, TAGS, "refs/mirrorbot/")

_RECEIVED = re.compile(r"(?m)^packet: +fetch< (.*)")
_ADVERTISED = re.compile(r"([0-9a-f]{40}|[0-9a-f]{64}) (\S+)", re.ASCII)
_HEAD_TARGET = re.compile(r"(?:^\w+ HEAD symref-target:| symref=HEAD:)(\S+)", re.ASCII)
# Git writes a byte beyond ASCII in octal, and sign-extends it where `char` is signed.
_OCTAL = re.compile(rb"\\(?:37777777[67][0-7]{2}|[23][0-7]{2})")


@dataclass(frozen=True)
class Listing:
    refs: Mapping[str, str]
    default_branch: str | None
    _outside: dict[str, Mapping[str, str]] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def branches(self) -> Mapping[str, str]:
        return self.under(HEADS)

    def branches_outside(self, prefix: str) -> Mapping[str, str]:
        if prefix not in self._outside:
            branches = self.branches.items()
            self._outside[prefix] = {n: sha for n, sha in branches if not n.startswith(prefix)}
        return self._outside[prefix]

    def under(self, prefix: str) -> dict[str, str]:
        return {
            name.removeprefix(prefix): sha
            for name, sha in self.refs.items()
            if name.startswith(prefix)
        }

    def updated(self, values: Mapping[str, str | None]) -> "Listing":
        """This listing once these refs have been set, or with None deleted."""
        refs = {name: sha for name, sha in {**self.refs, **values}.items() if sha}
        return Listing(refs, self.default_branch)


def from_ls_remote(output: bytes) -> Listing:
    pairs = [line.split("\t") for line in os.fsdecode(output).split("\n") if line]
    head = next((v for v, name in pairs if name == "HEAD" and v.startswith("ref: ")), "")
    refs = ((value, name) for value, name in pairs if " " not in value)
    return _listing(refs, head.removeprefix("ref: "))


def from_packet_trace(trace: str) -> Listing | None:
    """Read the refs that `git fetch` was told of. None if the trace does not show them all."""
    # 0000 ends a list, and over HTTP 0002 then ends the reply.
    packets = [_unescaped(packet) for packet in _RECEIVED.findall(trace) if packet != "0002"]
    refs = [(found[1], found[2]) for found in map(_ADVERTISED.match, packets) if found]
    is_empty = "version 2" in packets and packets.count("0000") > 1
    if packets[-1:] != ["0000"] or not (refs or is_empty):
        return None
    heads = (found[1] for found in map(_HEAD_TARGET.search, packets) if found)
    return _listing(refs, next(heads, ""))


def without_packet_trace(errors: str) -> str:
    return re.sub(r"(?m)^packet: .*\n?", "", errors)


def _unescaped(packet: str) -> str:
    raw = _OCTAL.sub(lambda code: bytes([int(code[0][1:], 8) & 0xFF]), packet.encode())
    # Before version 2 of the protocol, capabilities follow the first ref after a NUL.
    return os.fsdecode(raw).replace("\\0", " ")


def _listing(pairs: Iterable[tuple[str, str]], head: str) -> Listing:
    refs = {
        name: sha
        for sha, name in pairs
        if name.startswith(LISTED_FOLDERS) and not name.endswith("^{}")
    }
    return Listing(refs, head.removeprefix(HEADS) if head in refs else None)
