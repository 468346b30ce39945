"""Turns operands and results into JSON values, and back."""

import hashlib
import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from msgspec import json, structs

from .flow import Flow
from .handles import Capability, Edge, Lease, Permit, Record
from .ledger import Epoch
from .rights import Named
from .state import State

_PLAIN = frozenset({type(None), bool, int, str})
_STRUCTS = Record, Flow, Epoch, State

_HANDLES: dict[type, Callable[[State, Any], Record | None]] = {
    Capability: lambda state, it: state.capabilities.get(it.id),
    Lease: lambda state, it: flow.lease if (flow := state.flows.get(it.flow)) else None,
    Edge: lambda state, it: state.edges.get((it.source, it.target)),
    Permit: lambda state, it: state.permits.get(it.credit),
}


class NotAValue(ValueError):
    """Something that a trace cannot hold, or JSON that stands for no value."""


def encode(value: Any, state: State | None = None) -> Any:
    """With a `state`, a mere copy of a live handle is marked, so that a replay refuses it too."""
    kind = type(value)
    if kind in _PLAIN:
        return value
    if isinstance(value, _STRUCTS):
        encoded: dict[str, Any] = {"type": kind.__name__}
        for name, item in zip(value.__struct_fields__, structs.astuple(value), strict=True):
            encoded[name] = item if type(item) in _PLAIN else encode(item, state)
        if state and kind in _HANDLES:
            live = _HANDLES[kind](state, value)
            if live is not value and live == value:
                encoded["copied"] = True
        return encoded
    match value:
        case tuple():
            return [encode(item, state) for item in value]
        case list():
            return {"type": "list", "items": [encode(item, state) for item in value]}
        case Named():
            return {"type": kind.__name__, "name": value.name}
        case float():
            return float(value) if math.isfinite(value) else {"type": "float", "text": str(value)}
        case bytes() | bytearray():
            return {"type": "bytes", "hex": value.hex()}
        case frozenset() | set():
            members = (item.name if isinstance(item, Named) else encode(item) for item in value)
            return {"type": "set", "items": sorted(members, key=json.encode)}
        case Mapping():
            pairs = (encode(pair, state) for pair in value.items())
            return {"type": "map", "items": sorted(pairs, key=json.encode)}
        case _:
            raise NotAValue(
                f"a {kind.__name__} cannot be traced: use numbers, strings, bytes and tuples"
            )


def decode(encoded: Any, state: State) -> Any:
    """The value again, with each handle that is live in `state` as the genuine object."""
    match encoded:
        case list():
            return tuple(decode(item, state) for item in encoded)
        case {"type": "float", "text": text}:
            return float(text)
        case {"type": "bytes", "hex": text}:
            return bytes.fromhex(text)
        case {"type": "list", "items": items}:
            return list(decode(items, state))
        case {"type": "set", "items": items}:
            return frozenset(decode(items, state))
        case {"type": "map", "items": items}:
            return dict(decode(items, state))
        case {"type": name, "name": member} if name in _subclasses(Named):
            return _subclasses(Named)[name](member)
        case {"type": name, **fields} if name in _subclasses(Record):
            kind, copied = _subclasses(Record)[name], fields.pop("copied", False)
            record = kind(**{key: decode(item, state) for key, item in fields.items()})
            live = _HANDLES[kind](state, record) if kind in _HANDLES and not copied else None
            return live if live == record else record
        case dict():
            raise NotAValue(f"{encoded.get('type')!r} is not a type of value")
        case _:
            return encoded


def digest(value: object) -> str:
    """SHA-256 of a value, the same in every process."""
    return hashlib.sha256(json.encode(encode(value))).hexdigest()


@cache
def _subclasses(base: type) -> dict[str, Any]:
    return {kind.__name__: kind for kind in base.__subclasses__()}
