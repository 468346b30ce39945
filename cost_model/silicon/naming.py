"""Finds the source's names for the nets of a mapped circuit."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .bitplanes import Evaluator, Planes, ones
from .circuit import Circuit, joined
from .generic import Wire

__all__ = ["RegisterBit", "net_names", "register_bits"]

WORDS = 64
RARE = 8
"""A signal that is high or low in fewer random trials than this looks like too many others."""


class RegisterBit(NamedTuple):
    name: str
    bit: int
    inverted: bool


def register_bits(generic: Circuit, wires: Sequence[Wire]) -> dict[int, list[RegisterBit]]:
    """For each output of a flip-flop, the registers of the source that it holds.

    Equal registers share a flip-flop. A library may offer only the complement of a stored bit, or
    only a reset to zero, and then inverters stand between the flip-flop and the name.
    """
    inverters = (group for group in generic.groups if group.cell.repeats == "inverter")
    inverse_of = {pins["Y"]: pins["A"] for group in inverters for pins in group.rows()}
    stored = {n for g in generic.storage for pin in g.cell.outputs for n in g.nets[pin].tolist()}
    found = defaultdict(list)
    for wire in sorted((wire for wire in wires if wire.register), key=_preference):
        for bit, net in enumerate(wire.nets):
            inverted = False
            while net in inverse_of:
                net, inverted = inverse_of[net], not inverted
            if net in stored:
                found[net].append(RegisterBit(wire.name, bit, inverted))
    return found


def net_names(generic: Circuit, wires: Sequence[Wire], mapped: Circuit) -> dict[int, str]:
    """Names of nets, ignoring polarity.

    Mapping keeps no inner net, so the two circuits get the same random inputs, and a net takes the
    name of a signal that behaved alike.
    """
    names: dict[int, str] = {}
    for wire in sorted(
        wires, key=lambda wire: (wire.name not in generic.inputs, _preference(wire))
    ):
        if not re.search(r"(^|\.)(_\d+_|\$\d+)$", wire.name):  # made up by Yosys or Amaranth
            for bit, net in enumerate(wire.nets):
                names.setdefault(net, _bit_name(wire, bit))
    by_name = {wire.name: wire for wire in wires}
    for net, (register, *_) in register_bits(generic, wires).items():
        names[net] = _bit_name(by_name[register.name], register.bit)

    before, after = _random_behaviour(generic, generic), _random_behaviour(mapped, generic)
    telling = np.minimum(ones(before), ones(~before)) >= RARE
    named = [net for net in names if net < generic.nets and telling[net]]
    by_behaviour = {before[net].tobytes(): names[net] for net in reversed(named)}
    found = {
        net: names.get(net) if net < generic.nets else by_behaviour.get(after[net].tobytes())
        for net in mapped.connected[2:].tolist()
    }
    return {net: name for net, name in found.items() if name}


def _bit_name(wire: Wire, bit: int) -> str:
    return f"{wire.name}[{bit}]" if len(wire.nets) > 1 else wire.name


def _preference(wire: Wire) -> tuple[object, ...]:
    return not wire.register, "$" in wire.name, len(wire.name), wire.name


def _random_behaviour(circuit: Circuit, generic: Circuit) -> Planes:
    evaluator = Evaluator(circuit)
    planes = evaluator.blank(WORDS)
    stored = (group.nets[pin] for group in generic.storage for pin in group.cell.outputs)
    free = joined([*generic.inputs.values(), *stored])
    noise = np.random.default_rng(0).integers(1 << 64, size=(len(free), WORDS), dtype=np.uint64)
    planes[evaluator.row[free]] = noise
    evaluator.settle(planes)
    return np.where(planes[:, :1] & np.uint64(1), ~planes, planes)[evaluator.row]
