"""A move of the model checker: one call of one of the machine's operations."""

from collections.abc import Callable, Hashable
from typing import Any, ParamSpec

from msgspec import Struct

from ..results import Result

P = ParamSpec("P")


class Violated(Exception):
    def __init__(self, name: str) -> None:
        self.name = name


class Move(Struct):
    method: str
    operands: tuple[Any, ...]
    reliable: bool = True
    """False for a fault or a rescue, which may happen but cannot be counted on for progress."""
    then: Callable[[Result[Any]], Hashable] | None = None
    """What the part's programs remember once they have the result."""


def move(operation: Callable[P, Result[Any]], *operands: P.args, **none: P.kwargs) -> Move:
    assert not none, "the properties find operands by their position"
    return Move(operation.__name__, operands)


def perhaps(certain: Move) -> Move:
    certain.reliable = False
    return certain
