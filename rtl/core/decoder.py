"""Stage D: says what an instruction word asks for."""

from amaranth import Cat, Const, Module, signed, unsigned
from amaranth.lib import data, enum, wiring
from amaranth.lib.wiring import In, Out

from ...isa.table import Table
from ..bus import AmoOp

__all__ = ["AluOp", "Control", "Decoder", "Fields", "Kind", "Left"]


class Fields(data.Struct):
    opcode: unsigned(7)
    rd: unsigned(5)
    funct3: unsigned(3)
    rs1: unsigned(5)
    rs2: unsigned(5)
    funct7: unsigned(7)


class Kind(enum.Enum, shape=5):
    ILLEGAL = 0
    ALU = 1
    BRANCH = 2
    JAL = 3
    JALR = 4
    MULTIPLY = 5
    DIVIDE = 6
    CUSTOM = 7
    LOAD = 8
    STORE = 9
    ATOMIC = 10
    CSR = 11
    FENCE = 12
    FENCE_I = 13
    ECALL = 14
    EBREAK = 15
    MRET = 16
    WFI = 17
    WRS_NTO = 18
    WRS_STO = 19


class AluOp(enum.Enum, shape=3):
    """`funct3` of OP and OP-IMM."""

    ADD = 0
    SLL = 1
    SLT = 2
    SLTU = 3
    XOR = 4
    SHIFT_RIGHT = 5
    OR = 6
    AND = 7


class Left(enum.Enum, shape=2):
    """The ALU's left operand."""

    ZERO = 0
    RS1 = 1
    PC = 2


class Control(data.Struct):
    kind: Kind
    alu: AluOp
    subtract: unsigned(1)
    writes_rd: unsigned(1)
    late: unsigned(1)
    """The result is ready in W, not X."""


class Decoder(wiring.Component):
    """The right operand is `imm`, or rs2 where `right_is_rs2`."""

    insn: In(Fields)

    control: Out(Control)
    left: Out(Left)
    right_is_rs2: Out(1)
    imm: Out(signed(32))
    offset: Out(signed(32))
    """From the pc to the target of a branch or `jal`."""
    reads_rs2: Out(1)
    reads_rs3: Out(1)

    def __init__(self, table: Table | None) -> None:
        super().__init__()
        self._custom = table.instructions if table else ()

    def elaborate(self, platform: None) -> Module:
        m = Module()
        insn, bits, control = self.insn, self.insn.as_value(), self.control

        i_imm = bits[20:].as_signed()
        s_imm = Cat(insn.rd, insn.funct7).as_signed()
        u_imm = Cat(Const(0, 12), bits[12:])
        b_offset = Cat(Const(0, 1), bits[8:12], bits[25:31], bits[7], bits[31]).as_signed()
        j_offset = Cat(Const(0, 1), bits[21:31], bits[20], bits[12:20], bits[31]).as_signed()

        def legal(kind: Kind, *funct3: int, when: object = 1) -> None:
            with m.If(insn.funct3.matches(*(funct3 or range(8))) & when):
                m.d.comb += control.kind.eq(kind)

        def operands(*, rd: bool, left: Left, imm: object = 0, rs2: bool = False) -> None:
            m.d.comb += [
                control.writes_rd.eq(rd & (insn.rd != 0)),
                self.left.eq(left),
                self.imm.eq(imm),
                self.reads_rs2.eq(rs2),
            ]

        compares = insn.funct3.matches(AluOp.SLT.value, AluOp.SLTU.value)
        plain, alternate = insn.funct7 == 0, insn.funct7 == 0b0100000

        with m.If(bits[3]):  # the one opcode bit that tells `jal` from a branch
            m.d.comb += self.offset.eq(j_offset)
        with m.Else():
            m.d.comb += self.offset.eq(b_offset)

        with m.Switch(insn.opcode):
            with m.Case(0b0110111):  # LUI
                operands(rd=True, left=Left.ZERO, imm=u_imm)
                legal(Kind.ALU)
            with m.Case(0b0010111):  # AUIPC
                operands(rd=True, left=Left.PC, imm=u_imm)
                legal(Kind.ALU)
            with m.Case(0b1101111):  # JAL
                operands(rd=True, left=Left.ZERO)
                legal(Kind.JAL)
            with m.Case(0b1100111):  # JALR
                operands(rd=True, left=Left.RS1, imm=i_imm)
                legal(Kind.JALR, 0)
            with m.Case(0b1100011):  # BRANCH
                operands(rd=False, left=Left.RS1, rs2=True)
                m.d.comb += [self.right_is_rs2.eq(1), control.subtract.eq(1)]
                legal(Kind.BRANCH, 0, 1, 4, 5, 6, 7)
            with m.Case(0b0000011):  # LOAD
                operands(rd=True, left=Left.RS1, imm=i_imm)
                m.d.comb += control.late.eq(1)
                legal(Kind.LOAD, 0, 1, 2, 4, 5)
            with m.Case(0b0100011):  # STORE
                operands(rd=False, left=Left.RS1, imm=s_imm, rs2=True)
                legal(Kind.STORE, 0, 1, 2)
            with m.Case(0b0101111):  # AMO
                operands(rd=True, left=Left.RS1, rs2=True)
                m.d.comb += control.late.eq(1)
                funct5 = insn.funct7[2:]
                known = funct5.matches(*(op.value for op in AmoOp))
                legal(Kind.ATOMIC, 2, when=known & ((funct5 != AmoOp.LR.value) | (insn.rs2 == 0)))
            with m.Case(0b0010011):  # OP-IMM
                operands(rd=True, left=Left.RS1, imm=i_imm)
                m.d.comb += [control.alu.eq(insn.funct3), control.subtract.eq(compares)]
                legal(Kind.ALU, 0, 2, 3, 4, 6, 7)
                legal(Kind.ALU, 1, when=plain)
                legal(Kind.ALU, 5, when=plain | alternate)
            with m.Case(0b0110011):  # OP
                operands(rd=True, left=Left.RS1, rs2=True)
                m.d.comb += [
                    self.right_is_rs2.eq(1),
                    control.alu.eq(insn.funct3),
                    control.subtract.eq(compares | bits[30]),
                    control.late.eq(insn.funct7[0] & ~insn.funct3[2]),
                ]
                legal(Kind.ALU, when=plain)
                legal(Kind.ALU, 0, 5, when=alternate)
                legal(Kind.MULTIPLY, 0, 1, 2, 3, when=insn.funct7 == 1)
                legal(Kind.DIVIDE, 4, 5, 6, 7, when=insn.funct7 == 1)
            with m.Case(0b0001111):  # MISC-MEM
                legal(Kind.FENCE, 0)
                legal(Kind.FENCE_I, 1)
            with m.Case(0b1110011):  # SYSTEM
                with m.If(insn.funct3[2]):
                    operands(rd=True, left=Left.ZERO)
                with m.Else():
                    operands(rd=True, left=Left.RS1)
                legal(Kind.CSR, 1, 2, 3, 5, 6, 7)
                for funct12, kind in (
                    (0x000, Kind.ECALL),
                    (0x001, Kind.EBREAK),
                    (0x00D, Kind.WRS_NTO),
                    (0x01D, Kind.WRS_STO),
                    (0x105, Kind.WFI),
                    (0x302, Kind.MRET),
                ):
                    legal(kind, 0, when=bits[7:] == funct12 << 13)
            # Unused register fields of a custom instruction are zero, so they name x0.
            for opcode in sorted({i.opcode for i in self._custom}):
                ours = [i for i in self._custom if i.opcode == opcode]
                with m.Case(int(opcode)):
                    operands(rd=True, left=Left.RS1)
                    m.d.comb += [
                        self.reads_rs2.eq(~bits.matches(*(i.pattern for i in ours if i.imm))),
                        self.reads_rs3.eq(bits.matches(*(i.pattern for i in ours if i.rs3))),
                    ]
                    legal(Kind.CUSTOM, when=bits.matches(*(i.pattern for i in ours)))

        return m
