"""Tells whoever is listening which slow steps are under way."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

__all__ = ["Listener", "listening", "step"]

Listener = Callable[[str], AbstractContextManager[object]]
"""Given a step's label, returns a context that lasts as long as the step."""

_listeners: list[Listener] = []


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@contextmanager
def step(label: str) -> Iterator[None]:
    """Marks work that a user would otherwise wait for in silence. Steps may overlap."""
    with ExitStack() as stack:
        for listener in _listeners:
            stack.enter_context(listener(label))
        yield
