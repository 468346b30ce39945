"""Xpdais on the VM: the ways in which such a design hangs or lies, and how each is closed."""

import pytest

from pdais.isa.reference import Op
from pdais.isa.xpdais.binding import XpdaisReference
from pdais.isa.xpdais.parameters import XpdaisParameters
from pdais.isa.xpdais.table import Code, Ledger

SENTINEL = 0xDEAD


def machine(credit=100, max_hops=10, **sizes):
    """Three harts, each with the flow of its number, all coupled, in epoch 0."""
    reference = XpdaisReference(XpdaisParameters(**sizes), harts=3)

    def do(hart, name, *operands):
        return reference.execute(Op(hart, name, *operands))

    for flow in range(3):
        do(flow, "open", flow), do(flow, "bind", flow)
    do(0, "begin", credit, max_hops)
    for flow in range(3):
        assert [do(flow, "join", 0), *(do(0, "admit", flow, to) for to in range(3))] == [0] * 4
    return do


def ledger(do):
    items = (Ledger.UNSPENT, Ledger.RESERVED, Ledger.SPENT, Ledger.BURNED)
    return [do(0, "ledger", 0, item) for item in items]


def test_a_fused_send_that_fails_the_hop_guard_leaks_no_permit():
    do = machine(max_hops=1)
    do(0, "send", 1, 7), do(1, "recv")
    assert do(1, "send", 2, 7) == Code.HOP_BUDGET_EXCEEDED
    assert ledger(do) == [99, 0, 1, 0]


def test_a_held_message_keeps_the_epoch_alive_until_the_next_receive():
    do = machine()
    do(0, "send", 1, 7), do(0, "seal", 0)
    assert do(1, "recv", SENTINEL) == 7
    assert do(0, "quiesce", 0) is None
    assert do(2, "recv", SENTINEL) is None
    assert do(1, "recv", SENTINEL) == SENTINEL
    assert do(1, "xstatus") == 1 << 8 | Code.ACKNOWLEDGED
    assert do(2, "recv", SENTINEL) == SENTINEL
    assert do(2, "xstatus") == Code.EPOCH_QUIESCENT
    assert do(0, "quiesce", 0) == Code.OK


def test_a_blocked_send_gives_up_once_its_own_mailbox_is_full():
    do = machine(depth=1)
    do(0, "send", 1, 7)
    assert do(0, "send", 1, 8) is None
    do(1, "send", 0, 9)
    assert do(0, "send", 1, 8) == Code.MAILBOX_FULL


@pytest.mark.parametrize("ending", ["rebind", "close"])
def test_a_dead_flow_cannot_block_quiescence(ending):
    do = machine()
    do(0, "send", 1, 7), do(1, "recv"), do(1, "reserve", 2), do(0, "seal", 0)
    assert do(0, ending, 1) == Code.OK
    assert do(1, "ack") == Code.STALE_LEASE
    assert do(0, "quiesce", 0) == Code.LOSSY
    assert ledger(do) == [98, 0, 1, 1]


def test_a_flow_moves_with_its_messages_and_permits():
    do = machine()
    do(0, "send", 1, 7)
    handle = do(1, "reserve", 0)
    do(2, "bind", 1)
    assert do(1, "ack") == Code.UNBOUND
    assert (do(2, "recv"), do(2, "spend", handle, 8), do(0, "recv")) == (7, Code.OK, 8)


def test_no_credit_strands_and_a_share_contains_a_flooder():
    do = machine(credit=3)
    do(0, "grant", 1, 1)
    assert [do(1, "send", 0), do(1, "send", 0)] == [Code.OK, Code.SHARE_EXCEEDED]
    assert [do(2, "send", 0) for _ in range(3)] == [Code.OK, Code.OK, Code.NO_CREDIT]


def test_after_a_spill_the_stamp_follows_the_deepest_message_held():
    do = machine()
    do(0, "send", 1), do(1, "recv"), do(1, "send", 2), do(0, "send", 2)
    do(2, "keep_poll"), do(2, "keep_poll")
    assert do(2, "xcontext") >> 16 == 2


def test_a_chain_stops_at_its_first_failure_and_counts_what_went_before():
    do = machine(credit=2)
    codes = [do(0, "send_chain", 1) for _ in range(4)]
    assert codes == [Code.OK, Code.OK, Code.NO_CREDIT, Code.SKIPPED]
    assert do(0, "xstatus") == 2 << 8 | Code.NO_CREDIT


def test_handles_wear_out_and_never_wrap_until_a_reset_at_quiescence():
    do = machine(permits=1, handle_bits=2)
    handles = []
    for _ in range(3):
        handles.append(do(0, "reserve", 1))
        assert do(0, "cancel", handles[-1]) == Code.OK
    assert do(0, "reserve", 1) == Code.NO_PERMIT_SLOT
    assert [do(0, "spend", it) for it in handles[1:]] == [
        Code.BAD_HANDLE,
        Code.CREDIT_ALREADY_SPENT,
    ]
    assert do(0, "reset") == Code.NOT_QUIESCENT
    do(0, "seal", 0), do(0, "quiesce", 0)
    assert do(0, "reset") == Code.OK
    assert do(0, "query", handles[-1]) == Code.BAD_HANDLE


def test_a_fenced_hart_goes_before_the_receive_of_the_hart_that_took_its_flow():
    reference = XpdaisReference(XpdaisParameters(), harts=2)
    for op in [(0, "open", 0), (0, "bind", 0), (0, "rebind", 0), (1, "bind", 0)]:
        assert reference.execute(Op(*op)) == Code.OK
    for op in [(1, "begin", 9, 9), (1, "join", 0), (1, "admit", 0, 0), (1, "send", 0, 7)]:
        assert reference.execute(Op(*op)) == Code.OK
    assert reference.rank(Op(0, "send_poll", 0)) < reference.rank(Op(1, "recv_poll"))
