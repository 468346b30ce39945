"""The pipeline: fetch (F), decode (D), execute (X) and write back (W).

X is the one commit point. Every trap is known there, and memory, the CSRs and the extension are
changed only by an instruction that retires from X in that same cycle. W only finishes loads and
multiplications, and never stalls. A signal's prefix names its stage.

    dependent load or multiply   1 bubble     predicted jump or backward branch   1 bubble
    division                     9 to 33      jalr, or a mispredicted branch      2 bubbles
"""

from typing import Any

from amaranth import Module, Mux, Signal, unsigned
from amaranth.lib import data, enum, wiring
from amaranth.lib.wiring import In, Out

from ...isa.platform import Cause, Platform
from ...isa.table import Table
from ..bus import Bus, in_code
from ..logic import named, register
from ..port import Port
from .alu import Alu
from .csr import CsrFile, Interrupts
from .custom import Dispatch
from .decode import Control, Decoder, Fields, Kind, Left
from .divider import Divider
from .fetch import Fetch, FetchPort
from .lsu import LoadStoreUnit
from .multiplier import Multiplier
from .pmp import PmpCheck
from .registers import RegisterFile
from .rvfi import Rvfi, RvfiPort

__all__ = ["Core", "Status", "Wait"]

SHORT_WAIT_BITS = 6  # `wrs.sto` gives up after 63 cycles


class Wait(enum.Enum, shape=3):
    """What holds the instruction in X."""

    NOTHING = 0
    MEMORY = 1
    DIVIDER = 2
    UNIT = 3
    INTERRUPT = 4
    WATCH = 5


class Status(wiring.Signature):
    """A view of X for simulators."""

    def __init__(self) -> None:
        super().__init__(
            {
                "pc": Out(32),
                "insn": Out(32),
                "retire": Out(1),
                "trap": Out(1),
                "wait": Out(Wait),
                "timed": Out(1),  # time alone may yet end a wait
            }
        )


class _Decoded(data.Struct):
    """What D hands to X."""

    pc: unsigned(32)
    insn: Fields
    control: Control
    left: unsigned(32)
    right: unsigned(32)


class Core(wiring.Component):
    """One hart. It has an extension port if given a `table`, and an RVFI port if asked."""

    def __init__(self, platform: Platform, table: Table | None, *, rvfi: bool = False) -> None:
        self._platform, self._table = platform, table
        members = {
            "hart_id": In(4),
            "boot_address": In(32),
            "time": In(64),
            "timer_armed": In(1),
            "interrupts": In(Interrupts),
            "fetch": Out(FetchPort()),
            "bus": Out(Bus()),
            "status": Out(Status()),
        }
        if table:
            members["port"] = Out(Port(table))
        if rvfi:
            members["rvfi"] = Out(RvfiPort())
        super().__init__(members)

    def elaborate(self, platform: None) -> Module:
        m = Module()
        table = self._table
        three_sources = bool(table and table.uses("rs3"))

        m.submodules.fetch = fetch = Fetch()
        m.submodules.decoder = decoder = Decoder(table)
        m.submodules.registers = registers = RegisterFile(3 if three_sources else 2)
        m.submodules.alu = alu = Alu()
        m.submodules.multiplier = multiplier = Multiplier()
        m.submodules.divider = divider = Divider()
        m.submodules.lsu = lsu = LoadStoreUnit(self._platform)
        m.submodules.csr = csr = CsrFile(self._platform.pmp_regions, table)
        wiring.connect(m, wiring.flipped(self.fetch), fetch.memory)
        wiring.connect(m, wiring.flipped(self.bus), lsu.bus)

        x_valid = Signal()
        x = register(_Decoded)
        x_rs2 = register(32)
        x_target = register(32)
        x_wait = Signal(Wait)
        x_stall = named(m, "x_stall", x_valid & (x_wait != Wait.NOTHING))
        x_traps = Signal()
        x_redirect = Signal()

        def x_is(*kinds: Kind) -> Any:
            return x.control.kind.as_value().matches(*kinds)

        # ---- D: read the operands, and jump early where that is likely to be right.

        d_valid = Signal()
        d_pc = register(32)
        d_insn = register(Fields)
        d_kind = decoder.control.kind
        d_rs1, d_rs2 = registers.d_value[0], registers.d_value[1]
        d_sources = (
            (d_insn.rs1, decoder.left == Left.RS1),
            (d_insn.rs2, decoder.reads_rs2),
            (d_insn.funct7[2:], decoder.reads_rs3),
        )
        m.d.comb += decoder.insn.eq(d_insn)
        for n in range(len(registers.d_index)):
            m.d.comb += registers.d_index[n].eq(d_sources[n][0])
            m.d.comb += registers.d_used[n].eq(d_sources[n][1])

        d_hazard = registers.d_needs_x & x.control.late
        d_advance = named(m, "d_advance", d_valid & ~d_hazard & ~x_stall)
        d_target = named(m, "d_target", d_pc + decoder.offset, 32)
        d_backward = (d_kind == Kind.BRANCH) & decoder.offset[-1]
        d_jumps = named(m, "d_jumps", d_valid & ((d_kind == Kind.JAL) | d_backward))

        m.d.comb += fetch.taken.eq(~d_valid | d_advance)
        with m.If(x_redirect):
            m.d.sync += d_valid.eq(0)
        with m.Elif(fetch.taken):
            m.d.sync += d_valid.eq(fetch.valid & ~d_jumps)
        with m.If(fetch.taken & fetch.valid & ~d_jumps):
            m.d.sync += [d_pc.eq(fetch.pc), d_insn.eq(self.fetch.insn)]

        with m.If(x_redirect | x_traps):
            m.d.sync += x_valid.eq(0)
        with m.Elif(~x_stall):
            m.d.sync += x_valid.eq(d_advance)
        with m.If(d_advance):
            d_left = Mux(decoder.left == Left.RS1, d_rs1, Mux(decoder.left == Left.PC, d_pc, 0))
            m.d.sync += [
                x.pc.eq(d_pc),
                x.insn.eq(d_insn),
                x.control.eq(decoder.control),
                x.left.eq(d_left),
                x.right.eq(Mux(decoder.right_is_rs2, d_rs2, decoder.imm)),
            ]
            with m.If(decoder.reads_rs2):
                m.d.sync += x_rs2.eq(d_rs2)
            with m.If(d_kind.as_value().matches(Kind.JAL, Kind.BRANCH)):
                m.d.sync += x_target.eq(d_target)

        # ---- X: decide whether the instruction may run at all.

        m.d.comb += [
            csr.hart_id.eq(self.hart_id),
            csr.time.eq(self.time),
            csr.interrupts.eq(self.interrupts),
            csr.insn.eq(x.insn),
            csr.rs1.eq(x.left),
        ]
        x_live = Signal()
        x_custom = Signal()
        x_custom_refused = Signal()
        if table:
            m.submodules.dispatch = dispatch = Dispatch(table)
            wiring.connect(m, wiring.flipped(self.port), dispatch.port)
            m.d.comb += [
                dispatch.d_insn.eq(d_insn),
                dispatch.d_kind.eq(d_kind),
                dispatch.d_rs3.eq(registers.d_value[2] if three_sources else 0),
                dispatch.d_advance.eq(d_advance),
                dispatch.x_live.eq(x_live),
                dispatch.x_insn.eq(x.insn),
                dispatch.x_rs1.eq(x.left),
                dispatch.x_rs2.eq(x_rs2),
                dispatch.x_set_bits.eq(csr.set_bits),
                dispatch.x_clear_bits.eq(csr.clear_bits),
                x_custom.eq(dispatch.x_ours),
                x_custom_refused.eq(
                    ~csr.extension_on
                    | dispatch.x_privileged & ~csr.machine
                    | x_is(Kind.CSR) & ~csr.accessible
                ),
            ]

        code_rights = self._pmp(m, "code", csr, csr.machine, x.pc)
        x_unfetchable = ~in_code(self._platform, x.pc) | ~code_rights.execute
        x_illegal = named(
            m,
            "x_illegal",
            x_is(Kind.ILLEGAL)
            | x_is(Kind.CSR) & ~x_custom & ~(csr.exists & csr.accessible)
            | x_is(Kind.MRET) & ~csr.machine
            | x_is(Kind.WFI, Kind.WRS_NTO) & csr.wait_traps
            | x_custom & x_custom_refused,
        )
        # A sleep ends by retiring, so the interrupt is taken on the instruction after it.
        x_interrupted = csr.interrupt & ~x_is(Kind.WFI, Kind.WRS_NTO, Kind.WRS_STO)
        x_admitted = named(m, "x_admitted", x_valid & ~x_interrupted & ~x_unfetchable)
        # An illegal instruction is never a load, store or jump, so those need not wait to hear.
        m.d.comb += x_live.eq(x_admitted & ~(x_custom & x_custom_refused))

        # ---- X: run it.

        data_rights = self._pmp(m, "data", csr, csr.data_machine, alu.sum)
        m.d.comb += [
            alu.insn.eq(x.insn),
            alu.control.eq(x.control),
            alu.left.eq(x.left),
            alu.right.eq(x.right),
            multiplier.x_enable.eq(x_valid & x_is(Kind.MULTIPLY)),
            multiplier.x_funct3.eq(x.insn.funct3),
            multiplier.x_left.eq(x.left),
            multiplier.x_right.eq(x.right),
            divider.valid.eq(x_admitted & x_is(Kind.DIVIDE)),
            divider.funct3.eq(x.insn.funct3),
            divider.dividend.eq(Mux(x_is(Kind.DIVIDE), x.left, 0)),
            divider.divisor.eq(Mux(x_is(Kind.DIVIDE), x.right, 0)),
            lsu.x_live.eq(x_admitted),
            lsu.x_kind.eq(x.control.kind),
            lsu.x_insn.eq(x.insn),
            lsu.x_address.eq(alu.sum),
            lsu.x_data.eq(x_rs2),
            lsu.x_permitted.eq(Mux(lsu.x_writes, data_rights.write, data_rights.read)),
        ]

        short_wait = Signal(SHORT_WAIT_BITS)
        x_watches = x_is(Kind.WRS_NTO) | x_is(Kind.WRS_STO) & ~short_wait.all()
        with m.If(x_valid & x_is(Kind.WRS_STO)):
            m.d.sync += short_wait.eq(Mux(x_stall, short_wait + 1, 0))

        for reason, waits in (
            (Wait.MEMORY, lsu.x_accesses & ~self.bus.ready),
            (Wait.DIVIDER, x_is(Kind.DIVIDE) & ~divider.done),
            (Wait.UNIT, x_custom & ~self.port.ready if table else 0),
            (Wait.INTERRUPT, x_is(Kind.WFI) & ~csr.wake),
            (Wait.WATCH, x_watches & self.bus.reserved & ~csr.wake),
        ):
            with m.If(waits):
                m.d.comb += x_wait.eq(reason)

        x_next = named(m, "x_next", x.pc + 4, 32)
        x_result = Signal(32)
        with m.If(x_custom):
            m.d.comb += x_result.eq(self.port.rd if table else 0)
        with m.Elif(x_is(Kind.JAL, Kind.JALR)):
            m.d.comb += x_result.eq(x_next)
        with m.Elif(x_is(Kind.DIVIDE)):
            m.d.comb += x_result.eq(divider.result)
        with m.Elif(x_is(Kind.CSR)):
            m.d.comb += x_result.eq(csr.rdata)
        with m.Else():
            m.d.comb += x_result.eq(alu.result)

        # ---- X: trap or retire.

        x_jumps = x_is(Kind.JAL, Kind.JALR) | x_is(Kind.BRANCH) & alu.condition
        x_destination = named(m, "x_destination", Mux(x_is(Kind.JALR), alu.sum & ~1, x_target), 32)
        exceptions = (  # in order of priority
            (x_interrupted, csr.interrupt_cause, 0),
            (x_unfetchable, Cause.FETCH_FAULT, x.pc),
            (x_illegal, Cause.ILLEGAL_INSTRUCTION, x.insn),
            (x_is(Kind.ECALL), Mux(csr.machine, Cause.MACHINE_ECALL, Cause.USER_ECALL), 0),
            (x_is(Kind.EBREAK), Cause.BREAKPOINT, x.pc),
            (x_jumps & x_destination[1], Cause.FETCH_MISALIGNED, x_destination),
            (
                lsu.x_accesses & lsu.x_misaligned,
                Mux(lsu.x_writes, Cause.STORE_MISALIGNED, Cause.LOAD_MISALIGNED),
                alu.sum,
            ),
            (
                lsu.x_accesses & lsu.x_faults,
                Mux(lsu.x_writes, Cause.STORE_FAULT, Cause.LOAD_FAULT),
                alu.sum,
            ),
        )
        for raised, cause, value in reversed(exceptions):
            with m.If(raised):
                m.d.comb += [
                    x_traps.eq(x_valid),
                    csr.trap.cause.eq(cause),
                    csr.trap.value.eq(value),
                ]

        x_retires = named(m, "x_retires", x_valid & ~x_stall & ~x_traps)
        m.d.comb += [
            csr.trapping.eq(x_traps),
            csr.trap.interrupt.eq(x_interrupted),
            csr.trap.pc.eq(x.pc),
            csr.retire.eq(x_retires),
            csr.access.eq(x_admitted & x_is(Kind.CSR) & csr.accessible),
            csr.mret.eq(x_admitted & x_is(Kind.MRET) & csr.machine),
            csr.dirty.eq(x_retires & x_custom & (x_is(Kind.CUSTOM) | csr.writes)),
        ]

        # ---- Where F goes next. A trap redirects it a cycle later, off the critical path.

        booting = Signal(init=1)
        trapped = Signal()
        m.d.sync += [booting.eq(0), trapped.eq(x_traps)]

        x_predicted = x.insn.funct7[-1]  # the sign of a branch's offset
        x_mispredicted = x_is(Kind.BRANCH) & (alu.condition != x_predicted)
        x_refetch = x_is(Kind.BRANCH) & x_predicted | x_is(Kind.FENCE_I)
        x_successor = Mux(x_is(Kind.MRET), csr.mepc, Mux(x_refetch, x_next, x_destination))
        m.d.comb += [
            x_redirect.eq(
                booting
                | trapped
                | x_valid & (x_mispredicted | x_is(Kind.JALR, Kind.MRET, Kind.FENCE_I))
            ),
            fetch.jump.eq(x_redirect | d_jumps & d_advance),
        ]
        with m.If(booting):
            m.d.comb += fetch.target.eq(self.boot_address)
        with m.Elif(trapped):
            m.d.comb += fetch.target.eq(csr.handler)
        with m.Else():
            m.d.comb += fetch.target.eq(Mux(x_redirect, x_successor, d_target))

        # ---- W

        w_valid = Signal()
        w_rd = register(5)
        w_loads = register(1)
        w_multiplies = register(1)
        w_result = register(32)
        m.d.sync += w_valid.eq(x_retires & x.control.writes_rd)
        with m.If(x_retires & x.control.writes_rd):
            m.d.sync += [
                w_rd.eq(x.insn.rd),
                w_loads.eq(lsu.x_accesses),
                w_multiplies.eq(x_is(Kind.MULTIPLY)),
                w_result.eq(x_result),
            ]

        m.d.comb += [
            registers.x_write.valid.eq(x_valid & x.control.writes_rd),
            registers.x_write.index.eq(x.insn.rd),
            registers.x_write.value.eq(x_result),
            registers.w_write.valid.eq(w_valid),
            registers.w_write.index.eq(w_rd),
            registers.w_write.value.eq(
                Mux(w_loads, lsu.w_result, Mux(w_multiplies, multiplier.w_result, w_result))
            ),
        ]

        # ---- Monitors

        m.d.comb += [
            self.status.pc.eq(x.pc),
            self.status.insn.eq(x.insn),
            self.status.retire.eq(x_retires),
            self.status.trap.eq(x_traps),
            self.status.wait.eq(Mux(x_valid, x_wait, Wait.NOTHING)),
            self.status.timed.eq(
                csr.timer_enabled & self.timer_armed | (self.port.timed if table else 0)
            ),
        ]
        if "rvfi" in self.signature.members:
            m.submodules.rvfi = rvfi = Rvfi()
            wiring.connect(m, wiring.flipped(self.rvfi), rvfi.port)
            m.d.comb += [
                rvfi.x_retires.eq(x_retires),
                rvfi.x_traps.eq(x_traps),
                rvfi.x_interrupted.eq(x_interrupted),
                rvfi.x_machine.eq(csr.machine),
                rvfi.x_pc.eq(x.pc),
                rvfi.x_insn.eq(x.insn),
                rvfi.x_next_pc.eq(
                    Mux(x_is(Kind.MRET), csr.mepc, Mux(x_jumps, x_destination, x_next))
                ),
                rvfi.x_accesses.eq(self.bus.valid),
                rvfi.x_request.eq(self.bus.request),
                rvfi.w_handler.eq(csr.handler),
                rvfi.w_rdata.eq(self.bus.rdata),
                rvfi.w_write.eq(registers.w_write),
                rvfi.d_advance.eq(d_advance),
            ]
            for n, source in enumerate(rvfi.d_sources):
                m.d.comb += source.valid.eq(registers.d_used[n])
                m.d.comb += source.index.eq(registers.d_index[n])
                m.d.comb += source.value.eq(registers.d_value[n])

        return m

    def _pmp(self, m: Module, name: str, csr: CsrFile, machine: Any, address: Any) -> Any:
        m.submodules[f"{name}_pmp"] = check = PmpCheck(self._platform.pmp_regions)
        m.d.comb += [check.machine.eq(machine), check.address.eq(address)]
        m.d.comb += [ours.eq(its) for ours, its in zip(check.regions, csr.regions, strict=True)]
        return check.rights
