"""The small vocabulary that the tests share. Each SoC named here costs one Verilator build."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from pdais import lab
from pdais.lab.running import GENERAL_PURPOSE
from pdais.sim.spike import spike_folder

ROOT = Path(__file__).parents[1]
PROGRAMS = Path(__file__).parent / "programs"

ONE_HART = lab.load(soc_defaults=GENERAL_PURPOSE)
REFERENCE = lab.load()
DISTANT = lab.load(config={"soc": {"harts": 3, "banks": 2, "latency": 3}})

needs_spike = pytest.mark.skipif(not spike_folder(), reason="Spike has no package for this system")
SIMULATORS = [
    "rtl",
    *(pytest.param(on, marks=needs_spike) for on in ("spike", "spike-rtl", "lockstep")),
]


def written(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def passes(program, subject=ONE_HART, **options):
    """Runs one of `programs/`, which checks itself."""
    result = lab.run([PROGRAMS / program], subject, max_cycles=3_000_000, **options)
    assert result.exit_code == 0, result.stopped or result.stdout
    return result


def pdais(*args, cwd=None):
    command = [Path(sys.executable).with_name("pdais"), *args]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")


def pdais_json(*args, status=0):
    done = pdais(*args, "--json")
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)
