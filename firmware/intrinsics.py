"""Generates an extension's C intrinsics and assembler macros from its table."""

import re
from enum import IntEnum
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..isa.table import Instruction, Table

__all__ = ["intrinsics_header"]


def intrinsics_header(table: Table) -> str:
    """The text of `<name>.h`. Intrinsics are macros, so that immediates work at any `-O`."""

    def constant(member: IntEnum) -> str:
        group = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(member).__name__)
        return f"{table.name}_{group}_{member.name}".upper()

    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    # An operand may be called anything, even `rs1` or `int`.
    templates.filters["parameter"] = lambda name: f"{name}_"
    return templates.get_template("intrinsics.h.j2").render(
        table=table, prefix=table.name.upper(), constant=constant, directive=_directive
    )


def _directive(instruction: Instruction, operand: str) -> str:
    """The `.insn` line, with each field in use spelt as `operand` says."""
    if instruction.imm:
        form, functions, fields = "i", [], ("rd", "rs1", "imm")
    elif instruction.rs3:
        form, functions, fields = "r4", [instruction.funct7], ("rd", "rs1", "rs2", "rs3")
    else:
        form, functions, fields = "r", [instruction.funct7], ("rd", "rs1", "rs2")
    numbers = (f"{n:#x}" for n in (instruction.opcode, instruction.funct3, *functions))
    operands = (operand.format(field=f) if f in instruction.operands else "x0" for f in fields)
    return f".insn {form} {', '.join([*numbers, *operands])}"
