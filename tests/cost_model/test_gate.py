"""The gate, on made-up evidence whose figures can be checked by eye."""

import json
from dataclasses import replace

import pytest

from pdais.cost_model.claims import TOPICS, Architecture, Claim, Demonstration
from pdais.cost_model.evidence import (
    Check,
    Evidence,
    Inputs,
    Measurement,
    Synthesis,
    Trial,
    read_evidence,
    write_evidence,
)
from pdais.cost_model.gate import judge
from pdais.cost_model.page import render_page
from pdais.cost_model.plan import CRITERIA, Plan
from pdais.cost_model.summary import summarise
from pdais.sim.formal import Proof, Status
from pdais.sim.testbench.checks import Checks
from pdais.sim.testbench.mutation import Mutants
from pdais.sim.testbench.script import Verification
from pdais.toolchain.errors import InputError

JUDGEABLE = ("v0-safety", "architecture", "refinement", "costs", "net-benefit")
KINDS = ("clock", "switching", "internal", "sram", "leakage")


def runs(um2, *periods):
    sram = {"instruction": 1e6, "data": 1e6}
    fixed = {"clock_tree_um2": 0, "sram_um2": sram, "flip_flops": 1, "logic_um2": um2}
    paths = {"critical_path": "a to b", "logic_critical_path": "a to b"}
    return [
        Synthesis(seed=n, period_ns=ns, logic_period_ns=ns, **fixed, **paths)
        for n, ns in enumerate(periods or (5, 5, 5))
    ]


def row(variant, cycles, pj, workload="app", failure=None):
    return Measurement(
        workload=workload,
        variant=variant,
        uses_unit=variant != "software",
        inputs={},
        failure=failure,
        trials=[Trial(tuning={}, cycles=2 * cycles), Trial(tuning={}, cycles=cycles)],
        energy_pj=[dict.fromkeys(KINDS, pj / 5)] * 3,
    )


def checks(operations=10**6, missed=(), failure=None, proof="proved", mutants=100):
    run = Verification(1, 1, {"op": operations}, list(missed), failure)
    proofs = [Proof("safe", "it is safe", "as built", Status(proof), "by induction")]
    return Checks(run, run, Mutants(mutants, mutants, 0, []), proofs)


def architecture(topics=TOPICS, evidence=("demo",), failure=None, in_lockstep=True, differs=False):
    claims = [Claim(topic=topic, text="it holds", evidence=evidence) for topic in topics]
    demo = Demonstration(failure=failure, in_lockstep=in_lockstep, differs=differs)
    return Architecture(claims=claims, programs={"demo": demo})


def evidence(*, opcode=(100, 100), mmio=110, unit=50, periods=(), plan=(), **parts):
    plan = Plan(**{"criteria": JUDGEABLE, "applications": ["app"], **dict(plan)})
    technology = dict.fromkeys(("name", "description", "credit"), "made up")
    named = {"extension": "x", "effort": "standard", "technology": technology}
    good = Evidence(
        Inputs(plan=plan, soc={"harts": 4}, parameters={}, tools={}, sources={}, **named),
        synthesis={
            "unit": runs(unit),
            "core": runs(100),
            "soc": runs(460, *periods),
            "soc_without_unit": runs(420),
        },
        workloads=[row("software", 200, 150), row("opcode", *opcode), row("mmio", mmio, 100)],
        verification=checks(),
        architecture=architecture(),
        safety=[Check(group="faults", name="F01", passed=True)],
    )
    return replace(good, **parts)


def shortfalls(evidence):
    gate = judge(evidence)
    return gate.verdict, {it.id: it.status for it in gate.criteria if it.status != "pass"}


def test_complete_and_good_evidence_is_a_go():
    assert shortfalls(evidence()) == ("go", {})


@pytest.mark.parametrize(
    ("changes", "criterion"),
    [
        ({"opcode": (134, 100), "mmio": 200}, "net-benefit"),  # 1.49x in time
        ({"opcode": (100, 121)}, "net-benefit"),  # 1.24x in energy
        ({"mmio": 104}, "net-benefit"),
        ({"unit": 81}, "net-benefit"),
        ({"periods": (7, 7, 7)}, "net-benefit"),  # half the cycles, on a slower clock
        ({"workloads": [row("opcode", 1, 1, failure="wrong")]}, "net-benefit"),
        ({"verification": checks(failure="cycle 3")}, "refinement"),
        ({"verification": checks(proof="failed")}, "refinement"),
        ({"architecture": architecture(failure="code 1")}, "architecture"),
        (
            {"architecture": architecture(evidence=["safe"], failure="x", differs=True)},
            "refinement",
        ),
        ({"safety": [Check(group="faults", name="F01", passed=False)]}, "v0-safety"),
    ],
)
def test_one_failure_is_a_no_go(changes, criterion):
    assert shortfalls(evidence(**changes)) == ("no-go", {criterion: "fail"})


@pytest.mark.parametrize(
    ("changes", "criteria"),
    [
        ({"periods": (5, 5, 7), "plan": {"mmio_gain": 0}}, ["net-benefit"]),  # too noisy to tell
        ({"plan": {"applications": ["app", "other"]}, "unit": 81}, ["net-benefit"]),
        ({"plan": {"baselines": ["software", "lock"]}}, ["net-benefit"]),
        ({"plan": {"applications": []}}, ["net-benefit"]),
        ({"plan": {"synthesis_runs": 4}}, ["costs"]),
        ({"verification": checks(mutants=99)}, ["costs"]),
        ({"verification": checks(operations=999_999)}, ["refinement"]),
        ({"verification": checks(proof="unknown")}, ["refinement"]),
        ({"verification": checks(missed=["other"])}, ["refinement"]),
        ({"architecture": architecture(topics=TOPICS[1:])}, ["architecture"]),
        ({"architecture": architecture(evidence=["demo", "nothing"])}, ["architecture"]),
        ({"architecture": architecture(in_lockstep=False)}, ["refinement"]),
        ({"safety": []}, ["v0-safety"]),
        ({"synthesis": None}, ["costs", "net-benefit"]),
        ({"plan": {"criteria": CRITERIA}}, ["v1-gain", "bottleneck"]),
    ],
)
def test_evidence_that_is_short_is_insufficient(changes, criteria):
    assert shortfalls(evidence(**changes)) == ("insufficient", dict.fromkeys(criteria, "missing"))


def test_stored_evidence_reads_back_whole_even_with_other_line_ends(tmp_path):
    write_evidence(evidence(), tmp_path)
    for file in tmp_path.iterdir():
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert read_evidence(tmp_path) == evidence()


@pytest.mark.parametrize(
    "name", ["synthesis", "workloads", "verification", "safety", "architecture"]
)
@pytest.mark.parametrize("harm", ["edit", "delete", "swap"])
def test_harmed_evidence_is_missing_and_the_file_is_named(tmp_path, name, harm):
    ours, other = tmp_path / "ours", tmp_path / "other"
    write_evidence(evidence(), ours)
    file = ours / f"{name}.json"
    if harm == "edit":
        file.write_text(file.read_text().replace("1", "2", 1))
    elif harm == "delete":
        file.unlink()
    else:  # with its digest, too
        write_evidence(evidence(plan={"time_gain": 1.1}), other)
        file.write_bytes((other / file.name).read_bytes())
        manifest, theirs = (json.loads((it / "manifest.json").read_text()) for it in (ours, other))
        manifest["sha256"][file.name] = theirs["sha256"][file.name]
        (ours / "manifest.json").write_text(json.dumps(manifest))

    gate = judge(read_evidence(ours))
    assert gate.verdict == "insufficient"
    assert any(str(file) in it.reason for it in gate.criteria)


def test_a_plan_edited_after_measuring_is_refused(tmp_path):
    write_evidence(evidence(unit=81), tmp_path)
    file = tmp_path / "inputs.json"
    file.write_text(file.read_text().replace('"area_share": 0.2', '"area_share": 0.9'))
    with pytest.raises(InputError, match=r"inputs\.json has been altered"):
        read_evidence(tmp_path)


def test_time_is_the_best_tunings_cycles_times_that_designs_own_period():
    made_up = evidence(periods=(6, 8, 7))
    summary = summarise(made_up, judge(made_up))
    software, opcode, _ = summary["results"]
    assert (software["time_ns"], opcode["time_ns"]) == (1000, 700)
    assert summary["gains"][0]["time_range"] == [1000 / 800, 1000 / 600]


def test_a_users_names_stay_text_on_the_page():
    name = "<script>$a^$"
    made_up = evidence(workloads=[row("software", 2, 2, name), row("opcode", 1, 1, name)])
    page = render_page(summarise(made_up, judge(made_up)))
    assert "<script>" not in page
    assert "&lt;script&gt;$a^$" in page
