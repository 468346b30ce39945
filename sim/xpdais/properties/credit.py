"""Credit is conserved exactly, and a permit buys one message at most."""

from amaranth import Cat, Mux, Signal

from ....isa.xpdais.table import EPOCH_CREDIT, HANDLE
from ....rtl.logic import any_of, named, popcount, select
from ....rtl.xpdais.shapes import fields
from ...formal import implies
from .covers import FIRST_HANDLE
from .lemmas import LEMMAS
from .view import View

__all__ = ["conservation", "single_use"]


def conservation(v: View) -> None:
    m, checks, invariants = v.m, {}, {}
    for e, ledger in enumerate(v.ledgers):
        operands = [fields(EPOCH_CREDIT, hart.port.rs1) for hart in v.harts]
        begins = v.begins(e)
        sent = popcount(
            sends.any() & (v.of_flow(hart, "epoch") == e)
            for hart, sends in zip(v.harts, v.sends, strict=True)
        )
        granted = Signal(EPOCH_CREDIT.widths["credit"])
        with m.If(begins.any()):
            m.d.sync += granted.eq(select(begins, (it.credit for it in operands)))

        # Amaranth widens every sum, so none of these can wrap.
        total = ledger.unspent + ledger.reserved + ledger.spent + ledger.burned
        conserved = named(m, "conserved", implies(ledger.begun, total == granted))
        messages = v.bench.past(Mux(begins.any(), 0, ledger.spent + sent))
        invariants[f"epoch {e} stays whole"] = conserved & (granted < 2**v.p.credit_bits)
        checks[f"epoch {e} adds up"] = conserved
        checks[f"epoch {e} pays for each message"] = implies(ledger.begun, ledger.spent == messages)
    v.bench.claim(
        "conservation",
        "In each epoch, unspent + reserved + spent + burned is the credit that it began with, as "
        "integers, and spent is the number of messages sent.",
        checks=checks,
        invariants=invariants,
        given=[*LEMMAS, "ranges", "epoch_contents"],
    )


def single_use(v: View) -> None:
    m, handle = v.m, v.bench.constant(32, example=FIRST_HANDLE)
    reservers = Cat(hart.does("reserve") & (hart.port.rd == handle) for hart in v.harts)
    issues = named(m, "issues", reservers.any())
    uses = named(m, "uses", v.done_to(handle, "spend", "cancel"))

    issued, used, target = Signal(), Signal(), Signal(32)
    with m.If(issues):
        m.d.sync += [issued.eq(1), target.eq(select(reservers, (h.port.rs1 for h in v.harts)))]
    with m.If(uses):
        m.d.sync += used.eq(1)
    with m.If(any_of(hart.does("reset") for hart in v.harts)):
        m.d.sync += [issued.eq(0), used.eq(0)]

    permit, generation = v.permit(handle), fields(HANDLE, handle).generation
    usable = (permit.generation == generation) & permit.live & (generation != 0)
    v.bench.claim(
        "single_use",
        "Between two `reset`s, no handle is issued twice, and each is spent or cancelled once at "
        "most, after it was issued and on the edge that it was issued for.",
        checks={
            "issued once": implies(issues, ~issued),
            "used once": implies(uses, issued & ~used),
            "spent on its edge": implies(v.done_to(handle, "spend"), permit.target == target),
        },
        invariants={
            "generations only rise": implies(issued, generation <= permit.generation),
            "live until used": implies(used, issued)
            & implies(usable, issued & ~used & (permit.target == target)),
        },
        given=LEMMAS,
    )
