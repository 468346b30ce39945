"""Each of the scoreboard's checks, on a planted fault."""

import pytest

from pdais.isa.reference import Op, Reference
from pdais.isa.table import Instruction, Table
from pdais.sim.testbench.scoreboard import Mismatch, Observation, Scoreboard

TABLE = Table("xlock", (Instruction("take", "", funct3=0, rd="ticket"),), stateful=True)
TAKE = Op(0, "take")


class OneTicket(Reference):
    taken = 0

    def take(self, op):
        if self.taken:
            return None
        self.taken = 1
        return 42

    def snapshot(self):
        return {"taken": self.taken}


@pytest.fixture
def board():
    return Scoreboard(TABLE, OneTicket(), lambda op: op.name)


def test_a_unit_that_behaves_is_counted(board):
    board.check_cycle([Observation(TAKE, 42, False), Observation(Op(1, "take"), None, False)])
    board.check_state({"taken": 1})
    board.check_stuck(TAKE)
    assert board.outcomes == {"take": 1}


@pytest.mark.parametrize(
    ("cycle", "complaint"),
    [
        ([(TAKE, 43, False)], "the unit gave 0x0000002b, the reference 0x0000002a"),
        ([(TAKE, 42, False), (Op(1, "take"), 42, False)], "hart 1: take: the unit retired it"),
        ([(TAKE, None, True)], "whether time will end"),
    ],
)
def test_a_wrong_answer_is_caught(board, cycle, complaint):
    with pytest.raises(Mismatch, match=complaint):
        board.check_cycle([Observation(*seen) for seen in cycle])


def test_state_that_changes_without_a_retirement_is_caught(board):
    with pytest.raises(Mismatch, match="taken is 1 in the unit and 0 in the reference"):
        board.check_state({"taken": 1})


def test_a_needless_wait_is_caught(board):
    with pytest.raises(Mismatch, match="keeps it waiting"):
        board.check_stuck(TAKE)
