"""Random Xpdais operations, steered so that the unit is busy and every guard gets its turn."""

from collections.abc import Sequence
from random import Random

from ...isa import vm
from ...isa.reference import Op
from ...isa.xpdais.binding import XpdaisReference
from ...isa.xpdais.table import BUDGETS, EPOCH_CREDIT, HANDLE, RECEIVES, SENDS, TABLE, Code, Ledger
from ..testbench.scoreboard import Observation
from ..testbench.stimulus import Stimulus
from .promptness import Promptness

__all__ = ["XpdaisStimulus"]

_EDGE = "UNBOUND STALE_EPOCH_OR_EDGE STALE_LEASE"
_DRAW = f"{_EDGE} EPOCH_SEALED NO_CREDIT SHARE_EXCEEDED MAILBOX_FULL"
_SEND = f"{_DRAW} HOP_BUDGET_EXCEEDED"
_KEEP = "UNBOUND STALE_LEASE MAILBOX_EMPTY EPOCH_QUIESCENT NO_SENDER"
_RECEIVE = f"{_KEEP} ACKNOWLEDGED"
_CANCEL = "UNBOUND BAD_HANDLE STALE_LEASE ENVELOPE_MISMATCH CREDIT_ALREADY_SPENT"
_QUIESCE = "LOSSY STALE_EPOCH_OR_EDGE NOT_SEALED NOT_QUIESCENT"

# Each operation's weight, and the codes other than OK that it can give.
MIX = {
    "send": (60, _SEND),
    "send_poll": (60, _SEND),
    "send_chain": (30, f"{_SEND} SKIPPED"),
    "recv": (30, _RECEIVE),
    "recv_poll": (30, _RECEIVE),
    "sink": (10, _RECEIVE),
    "sink_poll": (10, _RECEIVE),
    "sink_chain": (15, f"{_RECEIVE} SKIPPED"),
    "keep_poll": (25, _KEEP),
    "ack": (10, "UNBOUND STALE_LEASE"),
    "join": (8, _EDGE),
    "transfer": (10, f"{_EDGE} SHARE_EXCEEDED OUT_OF_RANGE"),
    "ledger": (8, ""),
    "reserve": (25, f"{_DRAW} NO_PERMIT_SLOT BYTE_BUDGET_EXCEEDED"),
    "spend": (30, f"{_CANCEL} STALE_EPOCH_OR_EDGE HOP_BUDGET_EXCEEDED"),
    "cancel": (15, _CANCEL),
    "query": (6, "UNBOUND BAD_HANDLE"),
    "open": (6, "NO_SUCH_FLOW ALREADY_OPEN"),
    "bind": (5, "NO_SUCH_FLOW"),
    "unbind": (1, ""),
    "rebind": (2, "NO_SUCH_FLOW"),
    "close": (1, "NO_SUCH_FLOW"),
    "admit": (20, "NO_SUCH_FLOW"),
    "revoke": (3, "STALE_EPOCH_OR_EDGE"),
    "begin": (10, "OUT_OF_RANGE ALREADY_OPEN"),
    "grant": (8, "OUT_OF_RANGE STALE_EPOCH_OR_EDGE NO_SUCH_FLOW"),
    "seal": (2, "STALE_EPOCH_OR_EDGE"),
    "quiesce": (5, _QUIESCE),
    "quiesce_poll": (5, _QUIESCE),
    "reset": (3, "NOT_QUIESCENT"),
    "xstatus": (30, ""),
    "xpatience": (10, ""),
    "xcontext": (8, ""),
}
MOOD_OPERATIONS = 300
"""The weights are shaken up this often, so that mailboxes fill, epochs drain and edges vanish."""
RELAY = range(250_000, 850_000)
"""A long run spends these draws on an unbroken chain of messages in each epoch. Only that
reaches the upper bits of the hop counts and the ledgers, and wears out a permit slot."""


class XpdaisStimulus(Stimulus):
    def __init__(self, reference: XpdaisReference, random: Random) -> None:
        super().__init__(TABLE, reference, random)
        self._model, self._sizes = reference, reference.parameters
        self._names: list[str] = []
        self._promptness = Promptness(reference)
        self._drawn = 0
        self._care = 0.0  # the chance of a repair, where one is needed

    def check_timing(self, cycle: int, seen: Sequence[Observation]) -> None:
        self._promptness.check_cycle(cycle, seen)

    def goals(self) -> set[str]:
        return {
            f"{operation.name}: {Code[code].name}"
            for operation in TABLE.operations
            for code in ("OK", *MIX[operation.name][1].split())
        }

    def outcome(self, op: Op) -> str:
        return f"{op.name}: {self._model.code.name}"

    def draw(self, hart: int) -> Op:
        self._drawn += 1
        if self._drawn in RELAY and (relayed := self._relay(hart)):
            return relayed
        if not self._names:
            weights = [weight * self.random.choice((0, 1, 1, 1, 3)) for weight, _ in MIX.values()]
            self._care = self.random.choice((0, 0.2, 0.6, 0.6))
            self._names = self.random.choices(list(MIX), weights, k=MOOD_OPERATIONS)
        name = self._names.pop()
        if self._chance(self._care) and (repair := self._repair(hart)):
            return repair
        return Op(hart, name, *self._operands(hart, name))

    def _relay(self, hart: int) -> Op | None:
        """Sends and keeps, so that stamps only grow, in epochs with the largest budgets."""
        model, machine, p = self._model, self._model.vm, self._sizes
        lease, slot, most_hops = (
            model.harts[hart].lease,
            self._drawn // 500 % p.epochs,
            (1 << p.hop_bits) - 1,
        )
        epoch = model.epochs.get(slot)
        ledger = machine.ledger(epoch) if epoch else None
        if not epoch or not ledger or ledger.state == vm.EpochState.Closed:
            credit = EPOCH_CREDIT.pack(credit=(1 << p.credit_bits) - 1, epoch=slot)
            return Op(hart, "begin", credit, most_hops)
        if (
            ledger.state == vm.EpochState.Sealing
            or not lease
            or machine.lease(lease.flow) is not lease
        ):
            return self._repair(hart)
        flow = int(lease.flow)
        spent_out = not ledger.unspent or machine.next_hop(flow, epoch) == most_hops
        if spent_out or ledger.max_hops < most_hops or ledger.credit >> p.credit_bits - 1 == 0:
            return Op(hart, "seal", slot)

        target = flow if self._chance(0.7) else self.random.randrange(p.flows)
        if self._chance(0.01):
            return Op(hart, "xcontext")
        if self._chance(0.12):
            name = self.random.choice(("reserve", "reserve", "cancel", "cancel", "spend"))
            return Op(hart, name, target if name == "reserve" else self._handle(hart))
        if self._chance(0.003):
            return Op(hart, "bind", self.random.randrange(p.flows))
        if not machine.edge(flow, target):
            return (
                Op(hart, "admit", flow, target)
                if machine.lease(target)
                else Op(hart, "open", target)
            )
        if not machine.share(flow, epoch):
            return Op(hart, "grant", EPOCH_CREDIT.pack(credit=ledger.unspent, epoch=slot), flow)
        if model.flows[flow].epoch != epoch and self._chance(0.3):
            return Op(hart, "join", slot)
        if self._drawn // len(model.harts) % 2:
            return Op(hart, "send_poll", target, self.word())
        return Op(hart, "keep_poll", self.word())

    def _repair(self, hart: int) -> Op | None:
        """The step that a hart most needs before it can do anything but be refused."""
        model, machine, choice = self._model, self._model.vm, self.random.choice
        lease, p = model.harts[hart].lease, self._sizes
        if lease is None or machine.lease(lease.flow) is not lease:
            taken = {it.lease.flow for it in model.harts if it.lease}
            flow = choice([f for f in range(p.flows) if f not in taken] or range(p.flows))
            return Op(hart, "bind" if machine.lease(flow) else "open", flow)
        if model.harts[hart].sticky and self._chance(0.5):
            return Op(hart, "xstatus", 0, 0xFFFF_FFFF)

        flow, slot, target = int(lease.flow), self._index(p.epochs), self._index(p.flows)
        if not machine.edge(flow, target) and target < p.flows:
            return (
                Op(hart, "admit", flow, target)
                if machine.lease(target)
                else Op(hart, "open", target)
            )
        if slot not in model.epochs:
            return None
        ledger = machine.ledger(model.epochs[slot])
        match ledger.state:
            case vm.EpochState.Closed:
                return Op(hart, "begin", *self._operands(hart, "begin"))
            case vm.EpochState.Sealing:
                name = "quiesce_poll" if ledger.drained else choice(("sink_poll", "cancel", "bind"))
                return Op(hart, name, *([slot] if ledger.drained else self._operands(hart, name)))
            case _ if not ledger.unspent or not ledger.max_hops:
                return Op(hart, "seal", slot)
            case _ if not machine.share(flow, model.epochs[slot]):
                return Op(hart, "grant", EPOCH_CREDIT.pack(credit=ledger.unspent, epoch=slot), flow)
            case _ if not machine.share(flow, model.flows[flow].epoch):
                return Op(hart, "join", slot)
        return None

    def _operands(self, hart: int, name: str) -> tuple[int, ...]:
        p, choice = self._sizes, self.random.choice
        match name:
            case _ if name in SENDS:
                return self._index(p.flows), self.word()
            case _ if name in RECEIVES:
                return (self.word(),)
            case "reserve":
                return self._index(p.flows), choice((0, 0, 0, 1, 1024, 1025, self._amount(12)))
            case "spend":
                return self._handle(hart), self.word()
            case "cancel" | "query":
                return (self._handle(hart),)
            case "transfer":
                return self._index(p.flows), self._amount(p.credit_bits)
            case "ledger":
                return self._index(p.epochs), self._index(len(Ledger))
            case "join" | "seal" | "quiesce" | "quiesce_poll":
                return (self._index(p.epochs),)
            case "open" | "bind" | "rebind" | "close":
                return (self._index(p.flows),)
            case "admit" | "revoke":
                return self._index(p.flows), self._index(p.flows)
            case "begin":
                budgets = BUDGETS.pack(max_hops=self._amount(p.hop_bits), kib=self._amount(16))
                return self._epoch_credit(), budgets
            case "grant":
                return self._epoch_credit(), self._index(p.flows)
            case "xstatus" | "xpatience":
                value = choice((0, 0, 0, self.random.randrange(12), self.word()))
                value = value or (self.random.randrange(12) if name == "xpatience" else 0)
                return choice(((value, ~value & 0xFFFF_FFFF),) * 4 + ((value, 0), (0, value)))
            case _:
                return ()

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _index(self, count: int) -> int:
        """Now and then just out of range, or in range but for its high bits."""
        index = self.random.randrange(count)
        if self._chance(0.04):
            high_bits = (1 << self.random.randrange(32), self.random.getrandbits(24) << 8)
            return self.random.choice((count, index | self.random.choice(high_bits)))
        return index

    def _amount(self, bits: int) -> int:
        """Small enough to run out, near a carry, or at the limit of `bits` and just past it."""
        power = 1 << self.random.randint(0, bits)
        amounts = (self.random.randrange(4), self.random.randrange(40), power + 2, (1 << bits) - 1)
        return self.word() if self._chance(0.03) else self.random.choice(amounts)

    def _epoch_credit(self) -> int:
        p = self._sizes
        return EPOCH_CREDIT.pack(credit=self._amount(p.credit_bits), epoch=self._index(p.epochs))

    def _handle(self, hart: int) -> int:
        """Mostly one of the hart's own, live or not; else another flow's, or one bit wrong."""
        lease = self._model.harts[hart].lease
        own = lease is not None and self._chance(0.85)
        flow = int(lease.flow) if lease and own else self.random.randrange(self._sizes.flows)
        slot = self.random.randrange(self._sizes.permits)
        generation = self._model.flows[flow].slots[slot].generation
        handle = HANDLE.pack(slot=slot, flow=flow, generation=generation)
        return handle ^ 1 << self.random.randrange(32) if self._chance(0.08) else handle
