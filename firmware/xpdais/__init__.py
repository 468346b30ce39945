"""The messaging API, its variants, and the workloads that are written against it."""

from dataclasses import replace
from pathlib import Path

from ..workload import Variant, Workload

__all__ = ["INCLUDE", "VARIANTS", "WORKLOADS"]

INCLUDE = Path(__file__).parent

SHARDED = Variant(
    "sharded", sources=[INCLUDE / "sharded.c"], defines={"MSG_VARIANT": '"sharded.h"'}
)
OPCODE = Variant("opcode", uses_unit=True, defines={"MSG_VARIANT": '"opcode.h"'})
VARIANTS = (SHARDED, OPCODE)

UNROLLING = {"UNROLL": (1, 4, 8)}
BATCHING = {"MSG_BATCH": (8, 16, 32)}

WORKLOADS = (
    Workload(
        "pingpong",
        [INCLUDE / "pingpong.c"],
        [
            replace(SHARDED, tuning=UNROLLING | {"MSG_DEPTH": (16, 256)}),
            replace(OPCODE, tuning=UNROLLING),
        ],
        harts=2,
        inputs={"MSG_EDGES": 2, "ROUNDS": 1000, "SEED": 0x2545F491, "STEP": 0x9E3779B1},
    ),
    Workload(
        "stream",
        [INCLUDE / "stream.c"],
        [
            replace(SHARDED, tuning=BATCHING | {"MSG_DEPTH": (64, 256, 1024)}),
            replace(OPCODE, tuning=BATCHING),
        ],
        harts=2,
        inputs={"MSG_EDGES": 1, "WORDS": 8192, "STEP": 0x9E3779B1},
    ),
)
