"""A technology: standard cells and SRAM macros, from Liberty files or from fitted figures."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ...toolchain.cache import cached, digest
from ...toolchain.errors import InputError
from .cells import Cell
from .figures import read_figures
from .liberty import Library, read_liberty
from .sram import Macro, Memory, build_memory
from .templates import liberty_text

__all__ = ["BUILT_IN", "Technology", "load_technology"]

BUILT_IN = Path(__file__).with_name("builtin130.toml")


@dataclass(frozen=True, eq=False)
class Technology:
    name: str
    credit: str
    description: str
    digest: str
    """Of what the files hold, whatever their names, order and compression."""
    liberty: tuple[Path, ...]
    """The standard cells as plain Liberty files, for other tools."""
    cells: Mapping[str, Cell] = field(repr=False)
    macros: tuple[Macro, ...] = field(repr=False)

    @cached_property
    def usable(self) -> list[Cell]:
        """The cells that synthesis may choose, smallest first."""
        cells = (cell for cell in self.cells.values() if cell.usable)
        return sorted(cells, key=lambda cell: (cell.area_um2, cell.input_pf, cell.name))

    @property
    def inverter(self) -> Cell:
        return next(cell for cell in self.usable if cell.repeats == "inverter")

    @property
    def buffers(self) -> list[Cell]:
        return [cell for cell in self.usable if cell.repeats == "buffer"]

    @property
    def clock_gate(self) -> Cell | None:
        return next((cell for cell in self.usable if cell.gate), None)

    @cached_property
    def fo4(self) -> tuple[float, float]:
        """Delay and slew, in ns, in a chain of inverters that each drive four."""
        delay = slew = 0.0
        for _ in range(8):
            delay, slew = self.inverter.drive(slew, 4 * self.inverter.input_pf)
        return delay, slew

    @property
    def pitch_um(self) -> float:
        """The side of a square as large as the smallest gate of two inputs."""
        return math.sqrt(next(cell for cell in self.usable if len(cell.inputs) > 1).area_um2)

    def memory(self, words: int) -> Memory:
        return build_memory(words, self.macros, select_ns=2 * self.fo4[0])


def load_technology(liberty: Sequence[Path] = ()) -> Technology:
    """The technology of these Liberty files and fitted `.toml` files; the built-in one if none."""
    by_content = {
        digest(_content(library)): library for library in map(_read, liberty or [BUILT_IN])
    }
    libraries = sorted(by_content.values(), key=lambda library: (library.name, library.plain))
    _refuse_duplicates(libraries)
    with_cells = [library for library in libraries if library.cells]
    cells = {cell.name: cell for library in with_cells for cell in library.cells}
    _refuse_incomplete([cell for cell in cells.values() if cell.usable], liberty)

    own_macros = tuple(macro for library in libraries for macro in library.macros)
    macros = own_macros or tuple(read_figures(BUILT_IN).sram)
    usable = [cell for cell in cells.values() if cell.usable]
    notes = [
        f"{len(usable)} standard cells at {usable[0].volts:g} V",
        f"SRAM from {len(macros)} macro{'s' * (len(macros) > 1)}"
        if own_macros
        else "no SRAM macro was given, so SRAM is the built-in 130 nm model",
    ]
    if not any(cell.gate for cell in usable):
        notes.append("there is no clock gate, so no clock is gated")
    return Technology(
        name=" + ".join(library.name for library in with_cells),
        credit="; ".join(dict.fromkeys(lib.comment for lib in libraries if lib.comment))
        or f"from {', '.join(library.source.name for library in libraries)}",
        description="; ".join(notes),
        digest=digest(sorted(by_content), macros),
        liberty=tuple(library.plain for library in with_cells),
        cells=cells,
        macros=macros,
    )


def _content(library: Library) -> object:
    return library.plain, library.macros


def _read(path: Path) -> Library:
    if path.suffix != ".toml":
        return read_liberty(path)
    figures = read_figures(path)
    text = liberty_text(figures.cells())
    folder = cached("fitted", text, lambda folder: (folder / "cells.lib").write_text(text))
    library = read_liberty(folder / "cells.lib")
    macros = tuple(figures.sram)
    return Library(figures.name, figures.credit, path, library.plain, library.cells, macros)


def _refuse_duplicates(libraries: Sequence[Library]) -> None:
    homes: dict[str, Library] = {}
    for library in libraries:
        for cell in (*library.cells, *library.macros):
            if (home := homes.setdefault(cell.name, library)) is not library:
                raise InputError(
                    f"{home.source} and {library.source} both define {cell.name}: "
                    "give the files of one corner only"
                )


def _refuse_incomplete(usable: Sequence[Cell], files: Sequence[Path]) -> None:
    needs = {
        "standard cell": usable,
        "inverter": [cell for cell in usable if cell.repeats == "inverter"],
        "buffer": [cell for cell in usable if cell.repeats == "buffer"],
        "gate of two inputs": [c for c in usable if len(c.inputs) == 2 and not c.clock_pins],
    }
    for kind, found in needs.items():
        if not found:
            raise InputError(f"there is no usable {kind} in {', '.join(map(str, files))}")
