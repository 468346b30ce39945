"""The checks of Xpdais's timing, on made-up cycles."""

import pytest

from pdais.isa.reference import Op
from pdais.isa.xpdais.binding import XpdaisReference
from pdais.isa.xpdais.parameters import XpdaisParameters
from pdais.sim.testbench.scoreboard import Mismatch, Observation
from pdais.sim.xpdais.promptness import Promptness


def done(hart, name, rs1=0):
    return Observation(Op(hart, name, rs1), 0, False)


def waits(hart, name, rs1=0):
    return Observation(Op(hart, name, rs1), None, False)


def play(*cycles):
    checker = Promptness(XpdaisReference(XpdaisParameters(), 3))
    for cycle, seen in enumerate(cycles):
        checker.check_cycle(cycle, seen)


def test_a_send_may_wait_for_a_rival_but_not_for_one_to_another_mailbox():
    play([done(0, "send", 2), waits(1, "send_poll", 2)])
    with pytest.raises(Mismatch, match="should take one cycle"):
        play([done(0, "send", 1), waits(1, "send_poll", 2)])


def test_a_control_instruction_stops_the_others_for_two_cycles_and_no_more():
    turn = (
        [waits(0, "seal")],
        [waits(0, "seal"), waits(1, "ack")],
        [done(0, "seal"), waits(1, "ack")],
    )
    play(*turn)
    with pytest.raises(Mismatch, match="should take one cycle"):
        play(*turn, [], [waits(1, "ack")])


def test_a_sender_may_be_passed_by_each_rival_once():
    first, second = ([done(rival, "send"), waits(2, "send")] for rival in (0, 1))
    play(first, second)
    with pytest.raises(Mismatch, match="hart 0 has been served twice"):
        play(first, second, first)
