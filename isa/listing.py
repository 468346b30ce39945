"""An instruction table as text: for riscv-opcodes, and for the manual."""

from .table import REGISTER_FIELDS, Instruction, Table

__all__ = ["markdown_listing", "opcodes_listing"]


def opcodes_listing(table: Table) -> str:
    """An extension file in the format of the riscv-opcodes repository."""
    return "".join(f"{table.name}.{it.name} {' '.join(_fields(it))}\n" for it in table.instructions)


def _fields(it: Instruction) -> list[str]:
    fields = ["imm12" if field == "imm" else field for field in it.operands]
    if not it.imm:
        fields.append(f"26..25={it.funct7}" if it.rs3 else f"31..25={it.funct7}")
    for field in ("rd", "rs1") if it.imm else ("rd", "rs1", "rs2"):
        if field not in it.operands:
            fields.append(f"{REGISTER_FIELDS[field] + 4}..{REGISTER_FIELDS[field]}=0")
    return [*fields, f"14..12={it.funct3}", f"6..2={it.opcode >> 2:#04x}", "1..0=3"]


def markdown_listing(table: Table) -> str:
    def row(*cells: object) -> str:
        return f"| {' | '.join(str(cell).replace('|', '&#124;') for cell in cells)} |"

    lines = [
        row("Instruction", "Operands", "funct3", "funct7", "Mode", "Effect"),
        row(*["---"] * 6),
    ]
    for it in table.instructions:
        operands = ", ".join(f"{field}: {name}" for field, name in it.operands.items())
        mode = "M" if it.privileged else "any"
        lines.append(
            row(f"`{it.name}`", operands, it.funct3, f"{it.funct7:#04x}", mode, it.summary)
        )
    if table.csrs:
        lines += ["", row("CSR", "Address", "Access", "Holds"), row(*["---"] * 4)]
    for csr in table.csrs:
        access = ("read" if csr.read_only else "read, write") + (", M" if csr.privileged else "")
        lines.append(row(f"`{csr.name}`", f"{csr.address:#x}", access, csr.summary))
    for group in table.constants:
        lines += [
            "",
            f"`{group.__name__}`: " + ", ".join(f"{it.value} `{it.name}`" for it in group),
        ]
    return "\n".join(lines) + "\n"
