"""The messaging API and its workloads."""

import json

import pytest
from support import DISTANT, PROGRAMS, REFERENCE, SIMULATORS, written

from pdais import lab
from pdais.firmware.xpdais import INCLUDE, VARIANTS, WORKLOADS

by_name = pytest.mark.parametrize("variant", VARIANTS, ids=lambda it: it.name)


def run(sources, variant, subject=REFERENCE, on="rtl", **defines):
    return lab.run(
        [*sources, *variant.sources],
        subject,
        on=on,
        # Spike has no arbiter, so it may starve a sender.
        defines={**variant.defines, **defines, "FAIR": int(on == "rtl")},
        with_unit=variant.uses_unit or subject is DISTANT,
        max_cycles=2_000_000,
    )


@by_name
@pytest.mark.parametrize("on", SIMULATORS)
def test_every_variant_enforces_the_guards_of_the_vm(variant, on):
    result = run([PROGRAMS / "conformance.c"], variant, on=on, MSG_BATCH=4, MSG_DEPTH=8)
    assert result.exit_code == 0, result.stopped or result.stdout


@by_name
def test_the_guards_hold_across_a_slow_interconnect(variant):
    result = run([PROGRAMS / "conformance.c"], variant, DISTANT, MSG_BATCH=4, MSG_DEPTH=16)
    assert result.exit_code == 0, result.stopped or result.stdout


@by_name
@pytest.mark.parametrize("on", SIMULATORS)
def test_no_word_or_credit_is_lost_while_edges_shares_and_seals_change(variant, on):
    result = run(
        [PROGRAMS / "turmoil.c"], variant, on=on, MSG_BATCH=2, MSG_DEPTH=4, SEED=0, EPOCHS=10
    )
    assert result.exit_code == 0, result.stopped or result.stdout


def expected_answer(name, inputs):
    if name == "stream":
        words = [n * inputs["STEP"] for n in range(1, inputs["WORDS"] + 1)]
        return {"messages": len(words), "checksum": sum(words) % 2**32}
    word = inputs["SEED"]
    for _ in range(inputs["ROUNDS"]):
        word = (word ^ inputs["SEED"]) + inputs["STEP"]
    return {"messages": 2 * inputs["ROUNDS"], "checksum": word % 2**32}


@by_name
@pytest.mark.parametrize("on", SIMULATORS)
@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda it: it.name)
def test_a_workload_gives_the_answer_that_python_computes(workload, variant, on):
    result = run(workload.sources, variant, on=on, UNROLL=2, **workload.inputs)
    assert result.exit_code == 0
    assert json.loads(result.stdout) == expected_answer(workload.name, workload.inputs)


@pytest.mark.parametrize(
    ("workload", "right", "wrong"),
    [
        (WORKLOADS[0], "word ^ mask", "word | mask"),
        (WORKLOADS[1], "sum += words[n]", "sum += words[0]"),
    ],
)
def test_a_workload_notices_a_wrong_answer(tmp_path, workload, right, wrong):
    text = (INCLUDE / f"{workload.name}.c").read_text(encoding="utf-8")
    assert right in text
    source = written(tmp_path, "broken.c", text.replace(right, wrong))
    assert run([source], VARIANTS[-1], UNROLL=1, **workload.inputs).exit_code == 1
