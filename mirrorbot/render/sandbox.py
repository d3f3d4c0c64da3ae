"""Jinja2's sandbox, with limits on how long a template runs and how much it writes."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextvars import ContextVar
from typing import Any

from jinja2 import Template, nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

MOST_SECONDS = 20.0
MOST_CHARACTERS = 100_000_000
_LARGEST_PRODUCT = 1_000_000
_MOST_BITS = 10_000

_deadline: ContextVar[float] = ContextVar("deadline")


def _check_time() -> None:
    if time.thread_time() > _deadline.get():
        raise SecurityError(f"it ran for more than {MOST_SECONDS:g} seconds")


def _metered(items: Iterable[object]) -> Iterator[object]:
    for item in items:
        _check_time()
        yield item


class _MeteredLoops(CodeGenerator):
    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        for loop in list(node.find_all(nodes.For)):
            loop.iter = nodes.Filter(loop.iter, "_metered", [], [], None, None, lineno=loop.lineno)
        super().visit_Template(node, frame)


class TemplateSandbox(ImmutableSandboxedEnvironment):
    code_generator_class = _MeteredLoops
    intercepted_binops = frozenset({"*", "**"})

    def __init__(self, **options: Any) -> None:
        # Most templates render once or twice a process, so optimising costs more than it saves.
        super().__init__(optimized=False, **options)
        self.filters["_metered"] = _metered

    def call(self, context: Context, callee: Any, /, *args: Any, **kwargs: Any) -> Any:
        _check_time()
        return super().call(context, callee, *args, **kwargs)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if _too_large(operator, left, right):
            raise SecurityError(f"the result of {operator} is too large")
        return super().call_binop(context, operator, left, right)


def _too_large(operator: str, left: object, right: object) -> bool:
    if isinstance(left, int) and isinstance(right, int):
        bits = left.bit_length()
        return (bits * right if operator == "**" else bits + right.bit_length()) > _MOST_BITS
    return any(
        isinstance(items, Sized)
        and isinstance(times, int)
        and len(items) * times > _LARGEST_PRODUCT
        for items, times in ((left, right), (right, left))
    )


def render_within_limits(template: Template, context: Mapping[str, object]) -> str:
    _deadline.set(time.thread_time() + MOST_SECONDS)
    pieces, size = [], 0
    for piece in template.generate(context):
        size += len(piece)
        if size > MOST_CHARACTERS:
            raise SecurityError(f"it wrote more than {MOST_CHARACTERS:,} characters")
        pieces.append(piece)
    return "".join(pieces)
