"""Writes a counterexample as a scenario that `pdais vm run` can run."""

from typing import Any

from msgspec import json

from ..handles import Record
from ..machine import Machine
from ..module import module_header
from ..state import Limits
from ..templates import render
from ..trace.event import TraceEvent
from ..values import encode
from .explore import Counterexample


def scenario_source(found: Counterexample, limits: Limits, weakening: str | None) -> str:
    writer = _Writer()
    lines = [writer.line(event) for event in found.events]
    return render(
        "model/scenario.py.j2",
        found=found,
        limits=limits,
        weakening=weakening,
        imports=sorted(writer.imports | {(Limits.__module__, Limits.__name__)}),
        lines=lines,
    )


class _Writer:
    def __init__(self) -> None:
        self.variables = {json.encode(encode(Machine().root)): "vm.root"}
        self.imports: set[tuple[str, str]] = set()
        self._modules = {kind.__name__: kind.__module__ for kind in Record.__subclasses__()}

    def line(self, event: TraceEvent) -> str:
        call = f"vm.{event.op_name.lower()}({self._arguments(event.operands)})"
        if isinstance(event.value, dict) and event.value["type"] in self._modules:
            variable = f"{event.value['type'].lower()}{event.event_id}"
            self.variables[json.encode(event.value)] = variable
            return f"{variable} = applied({call})"
        return f"{call}  # {event.outcome}"

    def _arguments(self, operands: dict[str, Any]) -> str:
        return ", ".join(f"{name}={self._source(it)}" for name, it in operands.items())

    def _source(self, encoded: Any) -> str:
        if variable := self.variables.get(json.encode(encoded)):
            return variable
        match encoded:
            case list():
                return f"({', '.join(map(self._source, encoded))}{',' * (len(encoded) == 1)})"
            case {"type": "set", "items": items}:
                return f"frozenset([{', '.join(map(self._source, items))}])"
            case {"type": "map", "items": items}:
                pairs = (": ".join(map(self._source, pair)) for pair in items)
                return f"{{{', '.join(pairs)}}}"
            case {"type": "ModuleHeader", "required_features": {"items": features}}:
                self.imports.add((module_header.__module__, module_header.__name__))
                return f"module_header({', '.join(map(repr, features))})"
            case {"type": kind, **fields} if kind in self._modules:
                fields.pop("copied", None)
                self.imports.add((self._modules[kind], kind))
                return f"{kind}({self._arguments(fields)})"
            case {"name": member}:
                return repr(member)
            case _:
                return repr(encoded)
