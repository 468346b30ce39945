import pytest

from pdais.isa.vm import Limits, Machine
from pdais.isa.vm.audit import audit
from pdais.isa.vm.faults.case import Case


@pytest.fixture
def events():
    return []


@pytest.fixture
def ring(events):
    """Flows A, B and C on a ring: mailboxes 2 deep, 4 credits, 3 hops. Its trace must be sound."""
    limits = Limits(mailbox_depth=2, max_credit=100)
    yield Case(Machine(limits, trace=events.append), seed=0, credit=4)
    assert audit(events).violation is None
