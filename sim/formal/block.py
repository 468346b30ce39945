"""Reaches the signals inside an elaborated design, so that it need not expose them."""

from typing import Any

from amaranth import Fragment, Signal

__all__ = ["Block"]


class Block:
    """An attribute is a submodule, a port, a register or a wire: the first that has the name."""

    def __init__(self, fragment: Fragment) -> None:
        self._component = fragment.origins[0]
        self._children = {name: child for child, name, _ in fragment.subfragments}
        self._driven = {
            domain: list(statements._lhs_signals())
            for domain, statements in fragment.statements.items()
        }

    @property
    def registers(self) -> list[Signal]:
        """All of its own state, whatever it is called."""
        return self._driven.get("sync", [])

    def __getitem__(self, name: str) -> Any:
        if name in self._children:
            return Block(self._children[name])
        if name in self._component.signature.members:
            return getattr(self._component, name)
        wires = [it for it in self._driven.get("comb", []) if it.name == name]
        found = [it for it in self.registers if it.name == name] or wires
        if len(found) != 1:
            owner = type(self._component).__name__
            raise AttributeError(f"{owner} has {len(found)} signals called {name}, not one")
        return found[0]

    __getattr__ = __getitem__
