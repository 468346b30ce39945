"""Says which outside programs are found, and where."""

from typing import NamedTuple

from ..sim.spike import spike_folder
from ..toolchain.errors import ToolError
from ..toolchain.programs import PROGRAMS, Program

__all__ = ["Tool", "examine_tools"]


class Tool(NamedTuple):
    name: str
    status: str
    """`found`, `pending` (it installs itself on first use), `unavailable` or `broken`."""
    detail: str
    path: str | None = None


def examine_tools(*, install: bool = False) -> list[Tool]:
    from importlib.metadata import version

    from find_libpython import find_libpython

    spike, libpython = spike_folder(), find_libpython()
    return [
        *(_examine(program, install) for program in PROGRAMS),
        Tool("Spike", "found", version("spike"), str(spike))
        if spike
        else Tool(
            "Spike",
            "unavailable",
            "only for `run --on spike` and `lockstep`; Linux x86-64, Python 3.11 or 3.12",
        ),
        Tool("libpython", "found", "for cocotb", libpython)
        if libpython
        else Tool("libpython", "broken", "cocotb needs a Python with its shared library"),
    ]


def _examine(program: Program, install: bool) -> Tool:
    try:
        if not install and not program.package and not program.find():
            return Tool(program.name, "pending", "installs itself on first use, or with --install")
        return Tool(program.name, "found", program.version, str(program.path))
    except ToolError as error:
        return Tool(program.name, "broken", str(error))
