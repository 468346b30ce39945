"""A Verilated library shows every register and port, under its name in the source."""

import subprocess
from itertools import accumulate

import pytest
from recording_bench import RESET, Bench

from pdais.rtl.design import Design
from pdais.sim.verilator import build_executable

# The odd names are of the kinds that Amaranth writes.
VERILOG = r"""
module \top.adder #(parameter WIDTH = 1) (input clk, rst, input [7:0] step, output odd);
  reg [WIDTH-1:0] \sum$1 = 0;
  always @(posedge clk) \sum$1 <= rst ? 0 : \sum$1 + step;
  assign odd = \sum$1 [0];
endmodule

module top (input clk, rst, input [31:0] stimulus, output odd, output [11:0] word);
  reg [11:0] words [2:5];
  reg [95:0] port__history = 0;
  reg \flag_reg[3] = 0;
  wire [1:0] address = stimulus[13:12];
  always @(posedge clk) begin
    words[address + 3'd2] <= stimulus[11:0];
    port__history <= {port__history[63:0], stimulus};
    \flag_reg[3] <= stimulus[0];
  end
  assign word = words[address + 3'd2];
  \top.adder #(10) \adder$0 (clk, rst, stimulus[7:0], odd);
endmodule
"""


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    path = tmp_path_factory.mktemp("a folder with spaces") / "top.v"
    path.write_text(VERILOG)
    return Design("top", path)


@pytest.fixture
def bench(design):
    with Bench(design) as bench:
        yield bench


def test_layout_holds_registers_memories_and_ports_but_no_wires(bench):
    widths = {name: field.width for name, field in bench.recorder.layout.items()}
    assert widths == {
        "clk": 1,
        "rst": 1,
        "stimulus": 32,
        "odd": 1,
        "word": 12,
        "adder$0.sum$1": 10,
        "flag_reg[3]": 1,
        "port__history": 96,
        **{f"words[{n}]": 12 for n in range(2, 6)},
    }


def test_a_row_is_the_state_before_the_edge(bench):
    steps = [200, 255, 3, 255, 255, 255, 9]
    recording = bench.record([*steps, RESET, 0])
    assert recording.values("stimulus") == [*steps, 0, 0]
    assert recording.values("rst") == [0] * 7 + [1, 0]
    sums = [total % 1024 for total in accumulate(steps, initial=0)]
    assert recording.values("adder$0.sum$1") == [*sums, 0]
    assert recording.values("odd") == [total % 2 for total in [*sums, 0]]
    assert recording.values("port__history")[3] == 200 << 64 | 255 << 32 | 3


def test_memory_words_keep_their_indices(bench):
    recording = bench.record([0x0ABC, 0x3123, 0])
    assert recording.values("words[2]") == [0, 0xABC, 0xABC]
    assert recording.values("words[5]") == [0, 0, 0x123]


def test_a_full_recorder_stops_the_run_and_windows_know_their_place(bench):
    assert bench.run([1] * 5) == 5
    bench.recorder.start(3)
    assert bench.run([1] * 10) == 3
    first = bench.recorder.stop()
    bench.recorder.start(100)
    bench.run([1] * 2)
    second = bench.recorder.stop()
    assert (first.first_cycle, first.values("adder$0.sum$1")) == (5, [5, 6, 7])
    assert (second.first_cycle, second.values("adder$0.sum$1")) == (8, [8, 9])


def test_an_executable_takes_its_own_main_and_arguments(design, tmp_path):
    main = tmp_path / "main.cpp"
    main.write_text(
        '#include "Vtop.h"\n#include "Vtop___024root.h"\n'
        "int main() { Vtop top; top.stimulus = 0x3000; top.eval();"
        " return top.rootp->top__DOT__address; }\n"
    )
    program = build_executable(design, [main], verilator_args=["--public-flat-rw"])
    assert subprocess.run([program]).returncode == 3
