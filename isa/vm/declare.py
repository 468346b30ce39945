"""The declaration that every operation makes: the seven things of the paper's section 5.3."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import auto
from functools import cached_property
from typing import Any, TypeVar

from .results import Code, Result, Wait
from .rights import Effect, Named, Right

Method = TypeVar("Method", bound=Callable[..., Result[Any]])


class Level(Named):
    Core = auto()
    Extension = auto()
    """Refused unless the module's header declares its feature."""
    Alias = auto()
    """Traced as the operations that it expands to."""
    Environment = auto()
    """Not an instruction: the host or the outside world acts, and the trace records it."""


class Replay(Named):
    Pure = auto()
    Idempotent = auto()
    QueryFirst = auto()
    NonReplayable = auto()


@dataclass(frozen=True)
class Operation:
    name: str
    method: Callable[..., Result[Any]]
    level: Level
    right: Right | None
    effects: frozenset[Effect]
    guards: tuple[Code, ...]
    """What it can be rejected with, after the check of `right`."""
    waits: tuple[Wait, ...]
    failures: tuple[Code, ...]
    cost: str
    replay: Replay
    trace: tuple[str, ...]
    """The optional members of a trace event that are present whenever it is applied."""

    @property
    def family(self) -> str:
        return self.method.__qualname__.partition(".")[0]

    @property
    def effect(self) -> str:
        return " ".join((self.method.__doc__ or "").split())

    @cached_property
    def signature(self) -> inspect.Signature:
        whole = inspect.signature(self.method)
        return whole.replace(parameters=list(whole.parameters.values())[1:])

    @property
    def rejections(self) -> tuple[Code, ...]:
        authority = Code.ForgedCapability, Code.StaleAuthority, Code.Unauthorized
        return (*authority, *self.guards) if self.right else self.guards


OPERATIONS: dict[str, Operation] = {}


def operation(
    right: Right | None,
    *effects: Effect,
    level: Level = Level.Core,
    guards: str = "",
    waits: str = "",
    failures: str = "",
    cost: str = "none",
    replay: Replay,
    trace: str = "",
) -> Callable[[Method], Method]:
    """Declares a method, whose docstring states its effect. Lists are names between spaces.

    The method is returned as it is, so a declaration costs nothing when it runs.
    """

    def declare(method: Method) -> Method:
        name = method.__name__.upper()
        OPERATIONS[name] = Operation(
            name,
            method,
            level,
            right,
            frozenset(effects),
            tuple(Code[code] for code in guards.split()),
            tuple(Wait[wait] for wait in waits.split()),
            tuple(Code[code] for code in failures.split()),
            cost,
            replay,
            tuple(trace.split()),
        )
        return method

    return declare
