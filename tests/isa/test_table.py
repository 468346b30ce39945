import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ONE_HART, ROOT, written

from pdais.firmware.build import build_program
from pdais.isa.listing import markdown_listing, opcodes_listing
from pdais.isa.table import Csr, Instruction, Table, TableError
from pdais.isa.xpdais.table import TABLE

FORMATS = Table(
    "xall",
    (
        Instruction("r", "", funct3=1, funct7=0x55, rd="d", rs1="a", rs2="b"),
        Instruction("i", "", funct3=2, rd="d", rs1="a", imm="k"),
        Instruction("r4", "", funct3=3, funct7=2, rd="d", rs1="a", rs2="b", rs3="c"),
        Instruction("bare", "", funct3=4),
    ),
)


@pytest.mark.parametrize("table", [TABLE, FORMATS], ids=lambda table: table.name)
def test_the_assembler_encodes_each_macro_as_the_table_decodes_it(tmp_path, table):
    spelt = {"rd": "x5", "rs1": "x17", "rs2": "x30", "rs3": "x9", "imm": "-1234"}
    lines = [
        f"{table.name}.{it.name} {', '.join(spelt[field] for field in it.operands)}".strip()
        for it in table.instructions
    ]
    source = "\n".join([f"#include <{table.name}.h>", ".globl _start", "_start:", *lines, ""])
    image = build_program([written(tmp_path, "all.S", source)], ONE_HART.platform, table).image
    words = [int.from_bytes(image[4 * n : 4 * n + 4], "little") for n in range(len(lines))]
    assert [table.disassemble(word) for word in words] == lines


@pytest.mark.parametrize("table", [TABLE, FORMATS], ids=lambda table: table.name)
def test_the_opcodes_file_accounts_for_every_bit_once(table):
    widths = {"rd": 5, "rs1": 5, "rs2": 5, "rs3": 5, "imm12": 12}
    for it, line in zip(table.instructions, opcodes_listing(table).splitlines(), strict=True):
        fixed = [tuple(int(n, 0) for n in f) for f in re.findall(r"(\d+)\.\.(\d+)=(\w+)", line)]
        assert sum(value << low for _, low, value in fixed) == it.match
        assert sum((2 << high) - (1 << low) for high, low, _ in fixed) == it.mask
        assert sum(widths.get(word, 0) for word in line.split()) == 32 - it.mask.bit_count()


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(TABLE.instructions), st.integers(0, 31))
def test_a_word_one_fixed_bit_away_is_not_that_instruction(it, bit):
    text = TABLE.disassemble(it.match ^ 1 << bit) or ""
    assert (text.split(" ")[0] == f"xpdais.{it.name}") == (not it.mask >> bit & 1)


def test_xpdais_keeps_to_custom_0_and_off_the_csrs_of_other_cores():
    assert {it.match & 0x7F for it in TABLE.instructions} == {0x0B}
    assert not {csr.address for csr in TABLE.csrs} & {0x800, 0x801, 0xBC0, 0xBC1, 0xFC0}


def test_the_manual_lists_the_table_as_it_is():
    assert markdown_listing(TABLE) in (ROOT / "docs" / "xpdais.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (
            lambda: Table("x", (*FORMATS.instructions, Instruction("j", "", funct3=2, funct7=9))),
            "i and j overlap",
        ),
        (
            lambda: Table("x", (Instruction("a", "", funct3=0), Instruction("a", "", funct3=1))),
            "two operations named a",
        ),
        (lambda: Instruction("a", "", funct3=8), "funct3 is 8"),
        (lambda: Instruction("a", "", funct3=0, funct7=4, rs3="c"), "funct7 is 4"),
        (lambda: Instruction("a", "", funct3=0, rs2="b", imm="k"), "imm takes the bits"),
        (lambda: Instruction("a", "", funct3=0, opcode=0x33), "not a custom opcode"),
        (lambda: Instruction("a(); //", "", funct3=0), "identifier"),
        (lambda: Csr("c", "", 0x300), "not a free custom CSR"),
    ],
)
def test_a_bad_table_is_refused_by_name(make, complaint):
    with pytest.raises(TableError, match=complaint):
        make()
