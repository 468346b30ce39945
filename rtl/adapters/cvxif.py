"""OpenHW's CV-X-IF 1.0: its issue, register, commit and result interfaces."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import enum, wiring
from amaranth.lib.wiring import In, Out

from ...isa.table import Instruction, Table
from ..logic import named, register
from .adapter import Adapter
from .offload import decode, decoded_layout, present

__all__ = ["Cvxif", "CvxifAdapter"]


class Cvxif(wiring.Signature):
    """Seen from the core, with X_NUM_RS = 2 and neither dual reads nor dual writes."""

    def __init__(self, id_bits: int, hartid_bits: int) -> None:
        tag = {"hartid": Out(hartid_bits), "id": Out(id_bits)}
        handshake = {"valid": Out(1), "ready": In(1)}
        response = {"accept": In(1), "writeback": In(1), "register_read": In(2)}
        operands = {"rs": Out(32).array(2), "rs_valid": Out(2)}
        result = {"data": Out(32), "rd": Out(5), "we": Out(1)}
        super().__init__(
            {
                "issue": Out(wiring.Signature(handshake | tag | {"instr": Out(32)} | response)),
                "register": Out(wiring.Signature(handshake | tag | operands)),
                "commit": Out(wiring.Signature({"valid": Out(1), "kill": Out(1)} | tag)),
                "result": In(wiring.Signature(handshake | tag | result)),
            }
        )


class Fate(enum.Enum, shape=2):
    """Once an instruction is committed or killed, later commit transactions pass it by."""

    KILLED = 0
    SPECULATIVE = 1
    COMMITTED = 2


class CvxifAdapter(Adapter):
    """Holds one instruction, and shows it to the unit only once the core has committed it.

    It serves one hart, and must see all of that hart's issue requests to know the order of ids.
    `split` is X_ISSUE_REGISTER_SPLIT.
    """

    def __init__(
        self, table: Table, *, id_bits: int = 4, hartid_bits: int = 4, split: bool = False
    ) -> None:
        self._split = split
        super().__init__(table, Cvxif(id_bits, hartid_bits))

    @staticmethod
    def objection(instruction: Instruction) -> str | None:
        return "CV-X-IF reads a custom rs3 from the rd field" if instruction.rs3 else None

    def elaborate(self, platform: None) -> Module:
        m = Module()
        port, issue, operands = self.port, self.host.issue, self.host.register
        commit, result = self.host.commit, self.host.result

        # ---- The offered instruction. Its fate may be told before its handshake completes.

        offered = decode(m, self.table, issue.instr)
        last_id, stalled, last_fate = Signal.like(issue.id), Signal(), Signal(Fate)
        offered_fate = Signal(Fate, init=Fate.SPECULATIVE)
        with m.If(stalled & (issue.id == last_id) & (last_fate != Fate.SPECULATIVE)):
            m.d.comb += offered_fate.eq(last_fate)
        with m.Elif(commit.valid & commit.kill):
            m.d.comb += offered_fate.eq(Fate.KILLED)
        with m.Elif(commit.valid & (commit.id == issue.id)):
            m.d.comb += offered_fate.eq(Fate.COMMITTED)

        newest_id = named(m, "newest_id", Mux(issue.valid, issue.id, last_id))
        m.d.sync += [
            last_id.eq(newest_id),
            last_fate.eq(offered_fate),
            stalled.eq(issue.valid & ~issue.ready),
        ]

        # ---- The held instruction. An empty slot is one whose instruction was killed.

        fate = Signal(Fate)
        held = register(decoded_layout(self.table))
        held_id, held_hartid = register(len(issue.id)), register(len(issue.hartid))
        rs1, rs2, has_operands = register(32), register(32), register(1)

        def distance(later_id: Value) -> Value:
            return (later_id - held_id)[: len(held_id)]

        # A commit covers all older instructions too, and a kill all newer ones. Ids wrap.
        names_older = distance(commit.id) > distance(newest_id)
        with m.If(commit.valid & (fate == Fate.SPECULATIVE)):
            with m.If(commit.kill & (names_older | (commit.id == held_id))):
                m.d.sync += fate.eq(Fate.KILLED)
            with m.If(~commit.kill & ~names_older):
                m.d.sync += fate.eq(Fate.COMMITTED)

        # ---- Execution, when there is room for the result.

        room = ~result.valid | result.ready
        present(m, port, held, rs1, rs2)
        m.d.comb += port.valid.eq((fate == Fate.COMMITTED) & has_operands & room)
        retires = named(m, "retires", port.valid & port.ready)
        with m.If(room):
            m.d.sync += result.valid.eq(retires)
        with m.If(retires):
            m.d.sync += [
                fate.eq(Fate.KILLED),
                result.hartid.eq(held_hartid),
                result.id.eq(held_id),
                result.data.eq(port.rd),
                result.rd.eq(held.insn.rd),
                result.we.eq(held.writes),
            ]

        # ---- Issue and operands.

        vacant = (fate == Fate.KILLED) | retires
        takes = issue.valid & issue.ready & issue.accept
        if self._split:
            can_take, loads = vacant, operands.valid & (operands.id == held_id)
        else:
            can_take, loads = vacant & ~(offered.reads & ~operands.rs_valid).any(), takes
        m.d.comb += [
            issue.ready.eq(can_take | ~offered.ours),
            issue.accept.eq(offered.ours),
            issue.writeback.eq(offered.writes),
            issue.register_read.eq(offered.reads),
            operands.ready.eq(self._split | issue.ready),
        ]
        with m.If(loads):
            m.d.sync += [rs1.eq(operands.rs[0]), rs2.eq(operands.rs[1]), has_operands.eq(1)]
        with m.If(takes):
            m.d.sync += [
                fate.eq(offered_fate),
                held.eq(offered),
                held_id.eq(issue.id),
                held_hartid.eq(issue.hartid),
                has_operands.eq(not self._split),
            ]
        return m
