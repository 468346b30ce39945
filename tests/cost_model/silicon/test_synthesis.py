"""Any Verilog becomes library cells, all of them counted, or is refused with the reason."""

import re

import pytest

from pdais.cost_model.silicon import area, synthesize, timing
from pdais.rtl.design import Design, Sram
from pdais.toolchain.errors import InputError
from pdais.toolchain.programs import YOSYS


def test_area_is_the_total_that_yosys_finds(processor, technology):
    netlist = synthesize(processor, technology)
    (liberty,) = technology.liberty
    script = f'read_liberty -lib "{liberty}"; read_verilog "{netlist.verilog}"; hierarchy -check'
    log = YOSYS.run("-p", f'{script}; stat -liberty "{liberty}"')
    total = float(re.search(r"Chip area for module .*: ([\d.]+)", log)[1])
    assert area(netlist).logic_um2 == pytest.approx(total, rel=1e-9)


def test_monitors_and_what_feeds_them_are_dropped(exerciser, built_in):
    watched = synthesize(Design(exerciser.top, exerciser.verilog), built_in)
    dropped = synthesize(exerciser, built_in)
    assert list(dropped.circuit.outputs) == ["result"]
    assert area(watched).flip_flops - area(dropped).flip_flops == 16


@pytest.mark.parametrize(
    ("width", "update", "gates"),
    [
        (8, "q <= d;", 0),
        (8, "if (en) q <= d;", 1),
        (8, "if (clear) q <= 5; else if (en) q <= d;", 1),
        (8, "if (en) q <= clear ? 0 : d;", 1),
        (3, "if (en) q <= d;", 0),
    ],
)
def test_wide_registers_with_an_enable_are_gated(netlist_of, width, update, gates):
    netlist = netlist_of(f"""
        module top (input tick, clear, en, input [{width - 1}:0] d, output reg [{width - 1}:0] q);
          always @(posedge tick) {update}
        endmodule
    """)
    assert (area(netlist).flip_flops, area(netlist).clock_gates) == (width, gates)


def test_hierarchy_is_flattened_whatever_the_source_asks(netlist_of):
    netlist = netlist_of("""
        (* keep_hierarchy *) module flip (input a, output y); assign y = ~a; endmodule
        module top (input a, output y); flip first (a, b); flip second (b, y); endmodule
    """)
    assert area(netlist).cells == 0


def test_an_adder_does_not_ripple(netlist_of):
    adder = "module top (input [{0}:0] a, b, output [{0}:0] y); assign y = a + b; endmodule"
    narrow, wide = (timing(netlist_of(adder.format(bits - 1))).period_ns for bits in (8, 64))
    assert narrow < wide < 3 * narrow


def test_a_seed_varies_the_netlist_and_repeats(exerciser, built_in, tmp_path, monkeypatch):
    first, second = (synthesize(exerciser, built_in, seed=seed) for seed in (0, 1))
    assert first.verilog.read_text() != second.verilog.read_text()
    assert area(first).logic_um2 == pytest.approx(area(second).logic_um2, rel=0.1)

    monkeypatch.setenv(YOSYS.setting, str(YOSYS.path))
    monkeypatch.setenv("PDAIS_CACHE", str(tmp_path / "another cache"))
    again = synthesize(exerciser, built_in, seed=1)
    assert again.verilog != second.verilog
    assert again.verilog.read_text() == second.verilog.read_text()


def test_sram_area_is_given_by_role(sram_port):
    assert area(sram_port).sram_um2 == {"data": 8000}
    assert area(sram_port).total_um2 == 8000 + 2


@pytest.mark.parametrize(
    "body",
    [
        "assign y = a;",
        "assign y = 1;",
        "assign y = a & ~a | (a ^ b ^ a ^ b);",
        'assign y = a; always @(posedge a) begin $display("%d", b); assert (a ^ b); end',
        "reg q; always @* if (a) q = b; assign y = q;",
        "reg q; always @(negedge a) q <= ~q ^ b; assign y = q;",
    ],
)
def test_odd_but_legal_designs_are_measured(netlist_of, body):
    netlist = netlist_of(f"module top (input a, b, output y); {body} endmodule")
    stateful = "reg" in body
    assert (area(netlist).logic_um2 > 0) == (timing(netlist).period_ns > 0) == stateful


@pytest.mark.parametrize(
    ("verilog", "said"),
    [
        ("module top (input a);\nassign = ;\nendmodule", r"top\.v:2: syntax error"),
        ("module other; endmodule", "top.* not found"),
        ("module top (input a, output y); absent u (a, y); endmodule", "absent"),
        (
            "(* blackbox *) module pll (input a, output y); endmodule\n"
            "module top (input a, output y); pll u (a, y); endmodule",
            "needs pll, for which the technology has no cell",
        ),
        ("module top (input a, b, output y); assign y = a ? b : 1'bz; endmodule", "TBUF"),
        ("module top (input a, output y); assign y = ~(y & a); endmodule", "combinational loop"),
        ("module top (inout pad); endmodule", "inout port pad"),
        (
            "module top (input a, b, c, output y); assign y = a & b; assign y = b | c; endmodule",
            "more than one driver",
        ),
    ],
)
def test_what_cannot_be_mapped_is_refused_with_the_reason(netlist_of, verilog, said):
    with pytest.raises(InputError, match=said):
        netlist_of(verilog)


def test_a_latch_is_refused_where_the_library_has_none(netlist_of, toy):
    with pytest.raises(InputError, match=r"(?i)latch"):
        netlist_of("module top (input a, b, output reg y); always @* if (a) y = b; endmodule", toy)


def test_an_sram_needs_its_ports(netlist_of):
    with pytest.raises(InputError, match="no port m__addr"):
        netlist_of("module top (input a); endmodule", srams=(Sram("m", 256, "data"),))


def test_an_included_file_is_found_and_is_part_of_the_key(netlist_of, tmp_path):
    verilog = """
        `include "width.vh"
        module top (input c, input [`WIDTH-1:0] d, output reg [`WIDTH-1:0] q);
          always @(posedge c) q <= d;
        endmodule
    """
    for width in (2, 3):
        (tmp_path / "width.vh").write_text(f"`define WIDTH {width}\n")
        assert area(netlist_of(verilog)).flip_flops == width
