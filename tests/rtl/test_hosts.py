"""Real PicoRV32 and VexRiscv cores play pingpong through the Verilog that `pdais export` writes."""

import struct
import subprocess
from pathlib import Path

import pytest
import pythondata_cpu_picorv32
import pythondata_cpu_vexriscv

from pdais import lab
from pdais.firmware.build import build_program
from pdais.rtl.design import Design
from pdais.sim.verilator import build_executable

HOSTS = Path(__file__).with_name("hosts")
SMALL = lab.load(
    config={
        "soc": {"harts": 2, "code_kib": 32, "data_kib": 32},
        "xpdais": {"flows": 2, "epochs": 1, "permits": 1, "depth": 2},
    }
)
CORES = {
    "picorv32": (pythondata_cpu_picorv32.data_file("picorv32.v"), ("pcpi", "mmio")),
    "vexriscv": (pythondata_cpu_vexriscv.data_file("VexRiscv_FullCfu.v"), ("cfu",)),
}
ROUNDS = 200


def play(folder, core, **defines):
    """What the boards printed, by name."""
    source, adapters = CORES[core]
    units = [lab.export(folder, SMALL, adapter=adapter)[0] for adapter in adapters]
    parts = [Path(source), *units, HOSTS / "board.v", HOSTS / f"{core}_pair.v"]
    (folder / "pair.v").write_bytes(b"\n".join(part.read_bytes() for part in parts))
    model = build_executable(Design("pair", folder / "pair.v"), [HOSTS / "pair.cpp"])

    image = build_program(
        [HOSTS / "pingpong.c", HOSTS / "start.S"],
        SMALL.platform,
        includes=[folder],
        defines={"ROUNDS": ROUNDS, **defines},
        flags=["-march=rv32i_zicsr", "-Wall", "-Werror"],
    ).image
    words = struct.iter_unpack("<I", image + bytes(-len(image) % 4))
    (folder / "program.hex").write_text("".join(f"{word:08x}\n" for (word,) in words))
    done = subprocess.run([model], cwd=folder, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, f"the cores hung: {done.stdout}{done.stderr}"
    return {name: int(value) for name, value in map(str.split, done.stdout.splitlines())}


@pytest.mark.parametrize(
    ("core", "defines", "cycles_a_message"),
    [
        pytest.param("picorv32", {}, 13.5, id="pcpi"),
        pytest.param("picorv32", {"XPDAIS_WINDOW": "0xe0000000"}, 14.5, id="mmio"),
        pytest.param("vexriscv", {"CFU": 1}, 6, id="cfu"),
    ],
)
def test_two_cores_play_pingpong_at_the_documented_speed(tmp_path, core, defines, cycles_a_message):
    word = 1
    for _ in range(ROUNDS):
        word += 0x12345
        word = (word ^ word << 1) % 2**32
    said = play(tmp_path, core, **defines)
    measured = said.pop("report0", 0) / (2 * ROUNDS)
    assert said == {"exit0": 0, "exit1": 0, "report1": word}
    assert measured == pytest.approx(cycles_a_message, abs=0.1)


def test_picorv32_traps_on_a_reserved_encoding(tmp_path):
    assert play(tmp_path, "picorv32", RESERVED=1) == {"trap0": 1}
