"""Replaying a recording counts what the RTL did, and proves that the netlist does the same."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdais.cost_model.silicon import synthesize
from pdais.cost_model.silicon.activity import measure_activity
from pdais.cost_model.silicon.circuit import Instances
from pdais.toolchain.errors import CheckFailed, InputError


@pytest.fixture(scope="module")
def netlist(exerciser, built_in):
    return synthesize(exerciser, built_in)


def window(recording, start, stop):
    return replace(recording, rows=recording.rows[start:stop], first_cycle=start)


def result_bits(recording):
    """The exerciser's output, by cycle and bit, worked out from its registers."""
    product, total, preset = (
        np.array(recording.values(n)) for n in ("product", "sum.total", "preset")
    )
    return (product ^ total ^ preset)[:, None] >> np.arange(16) & 1


def test_toggles_and_duty_are_those_of_the_rtl(exerciser, exercised, technology):
    netlist = synthesize(exerciser, technology)
    activity, bits = measure_activity(netlist, [exercised]), result_bits(exercised)
    nets = netlist.circuit.outputs["result"]
    assert activity.cycles == 40_000
    assert activity.toggles[nets].tolist() == np.abs(np.diff(bits, axis=0)).sum(axis=0).tolist()
    assert activity.duty[nets] == pytest.approx(bits.mean(axis=0))


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.integers(0, 700), max_size=5))
def test_chunks_of_any_length_count_as_the_whole(netlist, exercised, cuts):
    chunks = [window(exercised, *ends) for ends in pairwise([0, *sorted(cuts), 700])]
    whole, parts = (measure_activity(netlist, r) for r in ([window(exercised, 0, 700)], chunks))
    assert (parts.toggles == whole.toggles).all()
    assert (parts.duty == whole.duty).all()


def test_nothing_is_counted_or_checked_between_windows(netlist, exercised):
    windows = [window(exercised, 10, 100), window(exercised, 5000, 5300)]
    apart = sum(measure_activity(netlist, [one]).toggles for one in windows)
    assert (measure_activity(netlist, windows).toggles == apart).all()


def test_a_gated_clock_pulses_only_when_its_register_may_change(netlist, exercised):
    stimulus, rst = (np.array(exercised.values(name)) for name in ("stimulus", "rst"))
    (flip_flops,) = netlist.circuit.storage
    clock = next(p["CLK"] for p in flip_flops.rows() if netlist.names[p["Q"]] == "sum.total[0]")
    toggles = measure_activity(netlist, [exercised]).toggles
    assert toggles[clock] == 2 * (stimulus >> 16 & 1 | rst).sum()
    assert toggles[netlist.circuit.inputs["clk"]] == 2 * len(exercised)


@pytest.mark.parametrize(
    ("cell", "pin", "net_of"), [("xor2_1", "A", "B"), ("lgcp_1", "GATE", "CLK")]
)
def test_a_fault_planted_in_the_netlist_is_caught(netlist, exercised, cell, pin, net_of):
    def planted(group):
        if group.cell.name != cell:
            return group
        nets = group.nets[pin].copy()
        nets[0] = group.nets[net_of][0]
        return Instances(group.cell, {**group.nets, pin: nets})

    circuit = replace(netlist.circuit, groups=tuple(map(planted, netlist.circuit.groups)))
    with pytest.raises(CheckFailed, match="does not behave as its RTL"):
        measure_activity(replace(netlist, circuit=circuit), [exercised])


@pytest.mark.parametrize("signal", ["product", "result"])
@pytest.mark.parametrize("cycle", [1, 313, 32_768, 39_999])
def test_one_wrong_bit_is_named_with_its_cycle(netlist, exercised, signal, cycle):
    rows = exercised.rows.copy()
    rows[cycle, exercised.layout[signal].offset] ^= 1 << 3
    with pytest.raises(CheckFailed, match=rf"{signal}\[3\] differs in cycle {cycle}$"):
        measure_activity(netlist, [replace(exercised, rows=rows)])


def test_a_recording_of_another_design_or_of_nothing_is_refused(netlist, recording_of):
    with pytest.raises(InputError, match="not of exerciser: it lacks"):
        measure_activity(netlist, [recording_of(clk=[0], rst=[0], stimulus=[0])])
    with pytest.raises(InputError, match="no cycle was recorded"):
        measure_activity(netlist, [])


def test_two_clocks_are_refused(netlist_of, recording_of):
    netlist = netlist_of("""
        module top (input a, b, output reg p, q);
          always @(posedge a) p <= ~q;
          always @(posedge b) q <= p;
        endmodule
    """)
    with pytest.raises(InputError, match="rising edge of one clock"):
        measure_activity(netlist, [recording_of(a=[0], b=[0], p=[0], q=[0])])
