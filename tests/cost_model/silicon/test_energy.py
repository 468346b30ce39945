"""Energy is what the Liberty format defines, worked out by hand on the toy library."""

from itertools import permutations

import pytest

from pdais.cost_model.silicon import area, energy

VOLTS = 2
FJ = 1e-3


def test_each_part_of_a_shift_register(netlist_of, toy, recording_of):
    verilog = """
        module top (input clk, a, output reg p);
          reg q;
          always @(posedge clk) {p, q} <= {q, a};
        endmodule
    """
    netlist = netlist_of(verilog, toy)
    assert area(netlist).logic_um2 == 2 * 20 + 2 * 2  # an inverter after each QN
    run = recording_of(clk=[0] * 5, a=[1, 0, 0, 1, 0], q=[0, 1, 0, 0, 1], p=[0, 0, 1, 0, 0])
    found = energy(netlist, [run], period_ns=100, wires=0)

    q_toggles, p_toggles = 3, 2
    charged_ff = q_toggles * (1 + 5) + p_toggles * 1
    assert found.cycles == 5
    assert found.clock_pj == pytest.approx(2 * 10 * 7 * FJ)
    assert found.switching_pj == pytest.approx(charged_ff * VOLTS**2 / 2 * FJ)
    assert found.internal_pj == pytest.approx((q_toggles + p_toggles) * (3 + 1) / 2 * FJ)
    leaking_nw = (0.6 * 1 + 0.4 * 9) + (0.8 * 1 + 0.2 * 9)
    assert found.leakage_pj == pytest.approx(leaking_nw * 500 * 1e-6)


def test_an_output_is_charged_by_the_input_that_moves_it(netlist_of, toy, recording_of):
    netlist = netlist_of("module top (input a, b, output y); assign y = ~(a & b); endmodule", toy)
    moving, high = [0, 1, 0, 1, 0], [1] * 5
    runs = [recording_of(a=a, b=b, y=[1, 0, 1, 0, 1]) for a, b in permutations([moving, high])]
    costs = sorted(energy(netlist, [run], 1, wires=0).internal_pj for run in runs)
    assert costs == pytest.approx([4 * 10 * FJ, 4 * 20 * FJ])


def test_sram_accesses_are_counted_from_its_pins(sram_port, recording_of):
    en, we, low = [1, 1, 0, 1, 0, 1], [0, 8, 15, 0, 0, 0], [0] * 6
    pins = {"m__en": en, "m__we": we, "m__addr": [1] * 6, "m__wdata": low, "m__rdata": low}
    run = recording_of(en=en, we=we, **pins)
    found = energy(sram_port, [run], period_ns=10)
    assert (found.sram_reads, found.sram_writes, found.sram_pj) == (3, 1, 3 * 20 + 30)
    assert found.leakage_pj == pytest.approx((24_000 + 9) * 60 * 1e-6)
    assert found.total_pj == pytest.approx(90 + found.leakage_pj)


def test_the_clock_tree_has_a_buffer_for_every_fifteen_further_pins(netlist_of, toy, recording_of):
    verilog = """
        module top (input clk, input [45:0] d, output reg [45:0] q);
          always @(posedge clk) q <= d;
        endmodule
    """
    netlist = netlist_of(verilog, toy)
    assert area(netlist).clock_tree_um2 == 2 * 3
    found = energy(netlist, [recording_of(clk=[0], d=[0], q=[0])], period_ns=1)
    wire_ff = 4 * 2 * 0.2
    tree_ff = 46 * (3 + wire_ff) + 2 * (1 + wire_ff)
    assert found.clock_pj == pytest.approx((46 * 2 * 7 + tree_ff * VOLTS**2) * FJ)
