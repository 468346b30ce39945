"""Brings a library's numbers and tables to the cost model's units and order of axes."""

import re

import numpy as np

from .cells import FALL, RISE
from .liberty_syntax import Group
from .table import Table

__all__ = ["Units"]

PREFIXES = {"f": 1e-15, "p": 1e-12, "n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1.0}
SLEWS = ("input_net_transition", "input_transition_time", "constrained_pin_transition")
LOAD, CLOCK_SLEW = "total_output_net_capacitance", "related_pin_transition"


class Units:
    """What one of the library's units is worth in ns, pF, V, pJ and nW."""

    def __init__(self, library: Group) -> None:
        load = library.group("capacitive_load_unit")
        self.ns = _quantity(library.get("time_unit", "1ns"), "s") / 1e-9
        self.pf = _quantity("".join(load.args) if load else "1pf", "f") / 1e-12
        self.volt = _quantity(library.get("voltage_unit", "1V"), "v")
        self.nw = _quantity(library.get("leakage_power_unit", "1nW"), "w") / 1e-9
        self.pj = self.pf * self.volt**2
        templates = library.groups("lu_table_template", "power_lut_template")
        self._templates = {template.name: template for template in templates}

    def by_edge(self, owner: Group, kind: str, unit: float) -> dict[int, Table]:
        """The tables of `owner` whose kind is `kind` with "rise" or "fall" for its braces."""
        found = {RISE: owner.group(kind.format("rise")), FALL: owner.group(kind.format("fall"))}
        return {edge: self.table(group, unit) for edge, group in found.items() if group}

    def energies(self, internal_power: Group) -> dict[int, Table]:
        if either := internal_power.group("power"):
            return dict.fromkeys((RISE, FALL), self.table(either, self.pj))
        return self.by_edge(internal_power, "{}_power", self.pj)

    def table(self, group: Group, unit: float) -> Table:
        values = np.array(group.numbers("values")) * unit
        if len(values) == 1:
            return Table.of(0, 0, values)
        if not (template := self._templates.get(group.name)):
            raise ValueError(f"the table template {group.name} is not defined")
        axes = {
            variable: np.array(group.numbers(f"index_{n}") or template.numbers(f"index_{n}"))
            for n in (1, 2, 3)
            if (variable := template.get(f"variable_{n}"))
        }
        shape = [len(axis) for axis in axes.values()]
        if len(values) != np.prod(shape):
            raise ValueError(f"a table has {len(values)} values for indices of lengths {shape}")
        x = next((variable for variable in axes if variable in SLEWS), None)
        y = next((variable for variable in axes if variable in (LOAD, CLOCK_SLEW)), None)
        # Any further axis is the load on another output, taken at its lightest.
        order = [list(axes).index(variable) for variable in (x, y) if variable]
        grid = np.moveaxis(values.reshape(shape), order, range(len(order)))
        return Table.of(
            axes[x] * self.ns if x else 0,
            axes[y] * (self.pf if y == LOAD else self.ns) if y else 0,
            grid[(..., *[0] * (len(axes) - len(order)))],
        )


def _quantity(text: str, symbol: str) -> float:
    match = re.fullmatch(rf"([\d.]+(?:e-?\d+)?)\s*([fpnum]?){symbol}", text.strip().lower())
    if not match:
        raise ValueError(f'"{text}" is not a unit')
    return float(match[1]) * PREFIXES[match[2]]
