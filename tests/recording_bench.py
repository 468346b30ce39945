"""Runs a design whose inputs are `clk`, `rst` and a 32-bit `stimulus`, and records it."""

from ctypes import CDLL, c_size_t, c_void_p
from pathlib import Path

import numpy as np

from pdais.sim.recorder import Recorder
from pdais.sim.verilator import build_library

RESET = 1 << 63


class Bench:
    def __init__(self, design):
        self.library = CDLL(build_library(design, Path(__file__).with_suffix(".cpp")))
        self.library.bench_open.restype = self.library.bench_recorder.restype = c_void_p
        self.handle = c_void_p(self.library.bench_open())
        self.recorder = Recorder(self.library, self.library.bench_recorder(self.handle))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.library.bench_close(self.handle)

    def run(self, stimulus):
        words = np.array(stimulus, np.uint64)
        data = c_void_p(words.ctypes.data)
        return self.library.bench_run(self.handle, data, c_size_t(len(words)))

    def record(self, stimulus):
        self.recorder.start(len(stimulus))
        self.run(stimulus)
        return self.recorder.stop()
