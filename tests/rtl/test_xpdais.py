"""The unit against the reference VM, under cocotb."""

from dataclasses import replace

import pytest
from support import REFERENCE

from pdais import lab
from pdais.lab.xpdais import XPDAIS
from pdais.rtl.xpdais import XpdaisUnit
from pdais.rtl.xpdais.allocator import CreditAllocator

TINY = {"flows": 3, "epochs": 1, "permits": 1, "depth": 1, "credit_bits": 3, "hop_bits": 2}
ODD = {"flows": 6, "epochs": 3, "permits": 3, "depth": 3, "credit_bits": 5, "handle_bits": 2}


def test_100_000_random_operations_match_the_vm_and_cover_every_outcome():
    test = lab.verify(REFERENCE)
    assert test.failure is None
    assert test.operations >= 100_000
    assert test.missed == []


@pytest.mark.parametrize(("harts", "sizes"), [(1, TINY), (5, ODD)])
def test_other_sizes_match_too_with_counters_so_narrow_that_they_run_out(harts, sizes):
    test = lab.verify(lab.load(config={"xpdais": sizes}, harts=harts), operations=15_000, seed=2)
    assert test.failure is None
    assert test.outcomes["send: NO_CREDIT"]
    assert test.outcomes["reserve: NO_PERMIT_SLOT"]


class RefundingAllocator(CreditAllocator):
    """The planted fault: cancelled credit goes back to the pool."""

    def _ledger(self, m, e):
        super()._ledger(m, e)
        unspent = self.counters[e]["unspent"]
        with m.If(self.burned[e].any()):
            m.d.sync += unspent.eq(unspent + self.burned[e])


def test_a_planted_refund_of_cancelled_credit_is_caught(monkeypatch):
    monkeypatch.setattr("pdais.rtl.xpdais.unit.CreditAllocator", RefundingAllocator)
    refunding = replace(XPDAIS, unit=XpdaisUnit)
    test = lab.verify(lab.load(refunding, {"xpdais": TINY}, harts=2))
    assert "cancel" in test.failure or "rebind" in test.failure or "close" in test.failure
    assert "epoch0_unspent is" in test.failure
