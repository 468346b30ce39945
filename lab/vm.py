"""The jobs behind `pdais vm` and `pdais trace`, and the evidence for the gate's `v0-safety`."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from ..isa import vm
from ..isa.vm import bench, crash, model
from ..isa.vm.audit import Audit, MalformedEvent, audit
from ..isa.vm.faults import FaultRecord, run_faults
from ..isa.vm.model.weakened import WEAKENINGS
from ..isa.vm.reference import reference_files
from ..isa.vm.scenario import BadScenario, ScenarioFailed, load_scenario
from ..isa.vm.trace.chain import TraceDamaged, TraceError, new_header
from ..isa.vm.trace.lines import TraceWriter
from ..toolchain.cache import cached
from ..toolchain.errors import CheckFailed, InputError
from ..toolchain.files import suggestion, write_whole
from ..toolchain.progress import step

__all__ = [
    "V0",
    "Benchmark",
    "Check",
    "Replayed",
    "ScenarioRun",
    "TraceCheck",
    "benchmark",
    "check_model",
    "check_trace",
    "kill_and_recover",
    "measure_v0",
    "replay_trace",
    "run_faults",
    "run_scenario",
    "try_weakening",
    "write_reference",
]

# Each question of the paper's section 21.1: the faults that put it to the VM, and the weakenings
# with which the model checker shows that it would notice a wrong answer.
_V0_QUESTIONS = {
    "a credit cannot be spent twice": ("F01 F02 F04", "spend-twice"),
    "a revoked edge cannot send in a new generation": ("F06", "revoked-edge"),
    "an R1 copy is not an R2 witness": ("F15 F16", "copy-as-witness"),
    "no descendant of an invalidated branch commits": ("F20", "shallow-invalidation"),
    "an unknown commit is not taken for an absent one": ("F25", "retry-commit"),
    "a device event cannot bypass the host-visible guard": ("F29", "read-early read-released"),
    "an unknown required operation is not ignored": ("F30", ""),
    "an epoch with obligations in flight is not quiescent": ("F12", "early-quiescence"),
}


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


@dataclass(frozen=True)
class V0:
    passed: bool
    states: int
    transitions: int
    checks: tuple[Check, ...]
    invariants: tuple[model.Property, ...]
    progress: tuple[Check, ...]
    faults: tuple[Check, ...]


@dataclass(frozen=True)
class TraceCheck:
    passed: bool
    events: int
    invariant: str | None
    """The first to be broken."""
    message: str | None


@dataclass(frozen=True)
class ScenarioRun:
    passed: bool
    result: Any
    events: int
    state_digest: str
    invariant: str | None
    message: str | None
    trace: str
    chart: str


@dataclass(frozen=True)
class Replayed:
    events: int
    state_digest: str


@dataclass(frozen=True)
class Benchmark:
    operations_per_s: float
    fused_operations_per_s: float
    traced_operations_per_s: float
    model_check_s: float
    stream_events: int
    stream_check_s: float
    stream_check_peak_mb: float


def measure_v0() -> V0:
    """Runs the faults and the model checker, unless this very VM has been through them before."""
    key = Path(vm.__file__).parent, Path(__file__), sorted(vm.supported_features())

    def build(folder: Path) -> None:
        (folder / "v0.json").write_bytes(msgspec.json.encode(judge_v0(check_model(), run_faults())))

    return msgspec.json.decode((cached("v0", key, build) / "v0.json").read_bytes(), type=V0)


def judge_v0(checked: model.ModelCheck, records: tuple[FaultRecord, ...]) -> V0:
    faults = tuple(Check(it.id, it.passed, it.fault_injection) for it in records)
    holds = {it.name: it.holds for it in checked.invariants}
    passed = {it.name: it.passed for it in faults} | {
        it.name: it.caught and holds.get(it.breaks, True) for it in checked.weakenings
    }
    grounds = {question: " ".join(names).split() for question, names in _V0_QUESTIONS.items()}
    return V0(
        checked.passed and all(passed.values()),
        checked.states,
        checked.transitions,
        tuple(Check(it, all(passed[n] for n in by), ", ".join(by)) for it, by in grounds.items()),
        checked.invariants,
        tuple(Check(it.name, it.passed, it.claim) for it in checked.progress),
        faults,
    )


def check_model() -> model.ModelCheck:
    return model.check_model(announce=step)


def try_weakening(name: str) -> model.WeakeningResult:
    if name not in WEAKENINGS:
        raise InputError(f"there is no weakening {name}; {suggestion(name, list(WEAKENINGS))}")
    return model.try_weakening(WEAKENINGS[name])


def run_scenario(
    path: Path, out: Path, *, seed: int | None = None, journal: Path | None = None
) -> ScenarioRun:
    """Runs it under the trace checker. The trace and the chart are written even if it fails."""
    from ..isa.vm.chart import Chart  # matplotlib is slow to import

    trace_path, chart_path = out / "trace.jsonl", out / "chart.svg"
    checker, chart = Audit(), Chart()
    with _explained(), ExitStack() as stack:
        scenario = load_scenario(path)
        if journal and scenario.machine is not vm.Machine:
            raise InputError(f"{path} sets MACHINE, but a journal is replayed by the real VM")
        out.mkdir(parents=True, exist_ok=True)
        file = stack.enter_context(trace_path.open("wb"))
        writer = TraceWriter(file, new_header("vm", scenario.limits))

        def sink(event: vm.TraceEvent) -> None:
            for each in writer, checker, chart:
                each(event)

        if journal:
            machine = stack.enter_context(vm.durable(journal, scenario.limits, trace=sink))
        else:
            machine = scenario.machine(scenario.limits, trace=sink)
        try:
            result = scenario.play(machine, seed)
        finally:
            writer.finish(state_digest := machine.state_digest())
            chart.save(chart_path, path.name)
    verdict = _verdict(
        checker, f"{trace_path}, line {getattr(checker.violation, 'event_id', 0) + 1}"
    )
    return ScenarioRun(
        verdict.passed,
        _plain(result),
        checker.events,
        state_digest,
        verdict.invariant,
        verdict.message,
        str(trace_path),
        str(chart_path),
    )


def check_trace(path: Path) -> TraceCheck:
    with _explained(), vm.read_trace(path) as trace:
        try:
            return _verdict(audit(trace), trace.place)
        except MalformedEvent as error:
            raise TraceDamaged(f"{trace.place}: {error}") from error


def replay_trace(path: Path) -> Replayed:
    with _explained(), vm.read_trace(path) as trace:
        machine = vm.replay(trace)
    assert machine.recorder
    return Replayed(machine.recorder.events, machine.state_digest())


def kill_and_recover(kills: int, seed: int) -> crash.CrashReport:
    with _explained(), step(f"Killing a durable VM {kills} times"):
        return crash.kill_and_recover(kills, seed)


def benchmark(stream_events: int) -> Benchmark:
    """Times are CPU seconds of one core."""
    with step("Timing the diffusion operations"):
        split = bench.operations_per_second(500_000, fused=False)
        fused = bench.operations_per_second(500_000, fused=True)
        traced = bench.operations_per_second(20_000, fused=False, traced=True)
    start = time.process_time()
    check_model()
    model_check_s = time.process_time() - start
    with _explained(), step(f"Checking a stream of {stream_events:,} events"):
        seconds, megabytes = bench.stream_check(stream_events)
    return Benchmark(split, fused, traced, model_check_s, stream_events, seconds, megabytes)


def write_reference(out: Path) -> list[Path]:
    with _explained():
        out.mkdir(parents=True, exist_ok=True)
        files = {out / name: text for name, text in reference_files().items()}
        for path, text in files.items():
            write_whole(path, text)
    return list(files)


def _verdict(checker: Audit, place: str) -> TraceCheck:
    if (found := checker.violation) is None:
        return TraceCheck(True, checker.events, None, None)
    message = f"{place}: event {found.event_id} breaks {found.invariant.name}: {found.message}"
    return TraceCheck(False, checker.events, found.invariant.name, message)


def _plain(result: object) -> Any:
    """Whatever a scenario returned, as JSON values."""
    try:
        return msgspec.to_builtins(result, str_keys=True, enc_hook=repr)
    except TypeError:  # a dictionary whose keys JSON has no form for
        return repr(result)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (TraceDamaged, ScenarioFailed, ChildProcessError) as error:
        raise CheckFailed(str(error)) from error
    except (TraceError, BadScenario) as error:
        raise InputError(str(error)) from error
    except OSError as error:
        raise InputError(f"cannot use {error.filename or 'the file'}: {error.strerror}") from error
