"""The faults, the model checker and the trace checker: each passes the VM, and each can fail."""

import ast
import subprocess
import sys
from dataclasses import asdict
from itertools import islice
from pathlib import Path

import pytest
from msgspec.structs import replace

from pdais.isa import vm
from pdais.isa.vm import model
from pdais.isa.vm.audit import MalformedEvent, audit
from pdais.isa.vm.bench import operations_per_second, short_events, stream_check
from pdais.isa.vm.declare import OPERATIONS
from pdais.isa.vm.faults import run_faults
from pdais.isa.vm.invariants import Invariant
from pdais.isa.vm.model.weakened import GUARDS
from pdais.isa.vm.reference import reference_files
from pdais.lab.vm import judge_v0, measure_v0, run_scenario

PACKAGE = Path(vm.__file__).parent
THIRTY = [f"F{number:02}" for number in range(1, 31)]


@pytest.mark.parametrize("seed", range(3))
def test_the_thirty_faults_pass_with_a_whole_record(seed):
    records = run_faults(seed)
    assert [record.id for record in records if record.passed] == THIRTY
    for record in records:
        assert all(
            value or name == "reproducibility_seed" for name, value in asdict(record).items()
        )
    assert records == run_faults(seed)


@pytest.mark.parametrize(
    ("weakening", "fault"),
    [
        ("spend-twice", "F01"), ("revoked-edge", "F06"), ("fenced-lease", "F07"),
        ("early-quiescence", "F12"), ("retry-send", "F13"), ("copy-as-witness", "F15"),
        ("shallow-invalidation", "F20"), ("early-effect", "F21"), ("validate-once", "F23"),
        ("retry-commit", "F25"), ("old-authority", "F26"), ("publish-undecided", "F27"),
        ("retry-effect", "F28"), ("read-released", "F29"),
    ],
)  # fmt: skip
def test_a_fault_fails_without_its_guard(weakening, fault):
    records = run_faults(machine=GUARDS[weakening].machine)
    assert fault in [record.id for record in records if not record.passed]


def test_v0_passes():
    v0 = measure_v0()
    assert v0.passed
    assert [len(it) for it in (v0.checks, v0.invariants, v0.faults)] == [8, 10, 30]
    assert all(it.holds and it.caught_when_weakened for it in v0.invariants)
    assert all(it.passed for it in (*v0.checks, *v0.progress, *v0.faults))


def test_v0_fails_for_a_wrong_vm(monkeypatch):
    monkeypatch.setattr(model, "PARTS", {"effects": model.PARTS["effects"]})
    monkeypatch.setattr(model, "TRAPS", {})
    wrong = GUARDS["early-effect"].machine
    checked = model.check_model(wrong)
    assert checked.parts[0].finding.broken == "NoExternalEffectBeforeCommit"
    assert not judge_v0(checked, run_faults()).passed
    v0 = judge_v0(model.check_model(), run_faults(machine=GUARDS["spend-twice"].machine))
    assert [it.name for it in v0.checks if not it.passed] == ["a credit cannot be spent twice"]
    assert not v0.passed


def test_counterexamples_are_shortest():
    steps = {name: model.try_weakening(GUARDS[name]).finding.steps for name in GUARDS}
    assert steps["spend-twice"] == len(["reserve", "send", "send"])
    assert steps["early-quiescence"] == len(["reserve", "seal", "quiesce"])
    assert steps["read-released"] == len(["batch", "time", "wait", "release", "read"])


@pytest.mark.parametrize("name", GUARDS)
def test_a_counterexample_runs_as_a_scenario_and_the_trace_checker_refuses_it(name, tmp_path):
    (tmp_path / "found.py").write_text(model.try_weakening(GUARDS[name]).finding.scenario)
    assert run_scenario(tmp_path / "found.py", tmp_path).invariant == GUARDS[name].breaks


@pytest.mark.parametrize(
    ("index", "change", "broken"),
    [
        (8, {"credit_id": 0}, Invariant.NoCreditDuplication),
        (8, {"credit_id": 2**32}, Invariant.NoCreditDuplication),
        (9, {"flow_generation": 2}, Invariant.NoStaleGenerationWrite),
        (9, {"topology_generation": 0}, Invariant.NoStaleGenerationWrite),
        (10, {"flow_id": "A"}, Invariant.NoAuthorityEscalation),
        (3, {"operands": {"authority": "admin", "credit": 9}}, Invariant.NoAuthorityEscalation),
    ],
)
def test_the_trace_checker_judges_another_producers_short_events(index, change, broken):
    events = list(islice(short_events(), 12))
    assert audit(events).violation is None
    events[index] = replace(events[index], **change)
    violation = audit(events).violation
    assert (violation.invariant, violation.event_id) == (broken, index + 1)


@pytest.mark.parametrize("change", [{"credit_id": None}, {"op_name": "DIFFUSE_TELEPORT"}])
def test_an_event_that_cannot_be_judged_is_not_passed(change):
    *events, last = islice(short_events(), 5)
    with pytest.raises(MalformedEvent):
        audit([*events, replace(last, **change)])


def test_the_benchmarks_run():
    assert operations_per_second(2000, fused=True) > 0
    assert stream_check(20_000)[1] < 300


def imports(path):
    nodes = ast.walk(ast.parse(path.read_text()))
    return {"." * it.level + (it.module or "") for it in nodes if isinstance(it, ast.ImportFrom)}


def test_the_trace_checker_shares_no_code_with_the_machine():
    outside = {it for path in PACKAGE.glob("audit/*.py") for it in imports(path) if ".." in it}
    assert outside == {"..invariants", "..trace.event"}


def test_importing_the_vm_brings_no_weakening_and_nothing_heavy():
    code = "import sys, pdais.isa.vm; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {
        "pdais.isa.vm.model",
        "numpy",
        "matplotlib",
        "sqlite3",
        "pydantic",
        "jinja2",
    }


def test_every_operation_declares_its_effect_and_the_reference_is_current():
    assert all(it.effect and it.effects and it.cost for it in OPERATIONS.values())
    docs = Path(__file__).parents[3] / "docs" / "vm"
    assert (docs / "operations.md").read_text() == reference_files()["operations.md"]
    assert {path.name for path in docs.iterdir()} == reference_files().keys()
