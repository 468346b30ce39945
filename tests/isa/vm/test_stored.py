"""Trace files and journals: what is written comes back, and damage is named by its place."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from pdais.isa.vm import (
    Code,
    Fault,
    Limits,
    Machine,
    PermitState,
    Rejected,
    SimulatedReceiver,
    applied,
    durable,
    read_trace,
    replay,
)
from pdais.isa.vm.crash import JOURNAL, contradictions, kill_and_recover, run_victim
from pdais.isa.vm.faults.case import Case
from pdais.isa.vm.trace.chain import TraceDamaged, TraceError, new_header
from pdais.isa.vm.trace.lines import TraceWriter
from pdais.isa.vm.values import NotAValue


def work(vm):
    case = Case(vm, seed=0, credit=4)
    vm.receivers["R"] = SimulatedReceiver(deduplicates=False, lost_replies=1)
    vm.diffuse(case.a, case.ab, case.epoch, ("naïve", b"\0", 1.5, float("inf"), 2**70, [1]))
    vm.effect_enqueue(vm.root, case.commit(case.propose("k")), "e", "R", 1)
    vm.effect_deliver(vm.root, "e")
    vm.fault_inject(Fault.DispatchCrash)
    vm.diffuse_send(case.a, permit := case.reserve(), 0)
    return permit


@pytest.fixture
def trace(tmp_path):
    with (tmp_path / "t.jsonl").open("wb") as file:
        vm = Machine(trace=(writer := TraceWriter(file, new_header("vm", Limits()))))
        work(vm)
        writer.finish(vm.state_digest())
    return tmp_path / "t.jsonl"


@pytest.fixture
def journal(tmp_path):
    with durable(tmp_path / "j.db") as vm:
        work(vm)
    return tmp_path / "j.db"


def replayed(path):
    with read_trace(path) as stored:
        return replay(stored)


@pytest.mark.parametrize(
    "save",
    [
        lambda lines: "\n".join(lines),
        lambda lines: "\ufeff" + "\r\n".join(lines) + "\r\n",
        lambda lines: "\n" + "\n  \n".join(lines) + "\n\n",
        lambda lines: "\n".join(json.dumps(json.loads(it), sort_keys=True) for it in lines),
    ],
)
def test_a_trace_replays_to_the_same_state_however_it_was_saved(trace, save):
    trace.write_bytes(save(trace.read_text().splitlines()).encode())
    work(untraced := Machine())
    assert replayed(trace).state == untraced.state


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda it: it[:6], "line 6: the trace is cut short after event 5"),
        (lambda it: [*it[:6], it[6][:50]], "line 7: this is not a whole event"),
        (
            lambda it: [*it[:6], it[-1]],
            "line 7: the last line, for 25 events, does not match the 5",
        ),
        (
            lambda it: [*it[:3], it[4], it[3], *it[5:]],
            "line 4: event 4 stands where event 3 should",
        ),
        (lambda it: [*it[:3], *it[2:]], "line 4: event 2 stands where event 3 should"),
        (lambda it: [*it[:2], it[2].replace('"A"', '"Z"'), *it[3:]], "line 3: event 2 .* edited"),
        (lambda it: [it[0].replace('depth":4', 'depth":5'), *it[1:]], "line 2: .* the header has"),
        (
            lambda it: [*it[:-1], it[-1].replace('digest":"', 'digest":"0')],
            "line 27: .*another state",
        ),
        (lambda it: [*it, it[1]], "line 28: there is more after"),
        (lambda it: [*it[:2], "[" * 100_000], "line 3: this is not a whole event"),
    ],
)
def test_damage_to_a_trace_is_named_by_its_line(trace, damage, message):
    trace.write_text("\n".join(damage(trace.read_text().splitlines())))
    with pytest.raises(TraceDamaged, match=f"t.jsonl, {message}"):
        replayed(trace)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not the header"),
        (b"\xff\xfe{\0}\0", "not the header"),
        (b'{"format": "pdais-trace", "version": 2}', "version is 2"),
        (b"x" * (17 << 20), "over the limit of 16 MiB"),
    ],
    ids=["empty", "UTF-16", "newer", "endless"],
)
def test_other_files_are_refused(tmp_path, content, message):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(TraceError, match=f"line 1: .*{message}"):
        replayed(tmp_path / "t")


def test_a_step_that_cannot_be_traced_does_not_run(ring):
    before = ring.vm.state.copy()
    with pytest.raises(NotAValue, match="object cannot be traced"):
        ring.vm.diffuse(ring.a, ring.ab, ring.epoch, object())
    assert ring.vm.state == before


def test_recovery_brings_back_decisions_doubts_and_dispatch_records(journal):
    permit = work(Machine())
    with durable(journal) as vm:
        receiver = vm.receivers["R"] = SimulatedReceiver(deduplicates=False)
        assert applied(vm.commit_query(vm.root, "D", "k")).sequence == 1
        assert vm.effect_deliver(vm.root, "e") == Rejected(Code.QueryFirst)
        assert applied(vm.diffuse_query(permit)) is PermitState.Spent
    assert receiver.performed == []
    assert replayed(journal).queued("B") == 2


def test_a_journal_has_one_writer_and_one_set_of_limits(journal):
    with durable(journal), pytest.raises(TraceError, match="in use"), durable(journal):
        pass
    with pytest.raises(TraceError, match="other limits"), durable(journal, Limits(mailbox_depth=1)):
        pass


def test_after_a_step_that_was_not_stored_no_other_is(journal):
    with durable(journal) as vm:
        with pytest.raises(TraceError, match="wrong type"):
            vm.flow_open(vm.root, ("not", "a", "name"))
        with pytest.raises(TraceError, match="an earlier step was not stored"):
            vm.flow_open(vm.root, "X")
    assert replayed(journal).lease("X") is None


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("DELETE FROM event WHERE event_id > 20", "row 20: the journal ends after 20 of its 25"),
        ("DELETE FROM event WHERE event_id = 7", "row 8: event 8 stands where event 7"),
        ("UPDATE event SET event_id = 99 WHERE event_id = 3", "row 4: event 4 stands where"),
        ("UPDATE event SET line = replace(line, '\"k\"', '\"j\"')", "row 16: event 16 .* edited"),
        ("UPDATE event SET line = 5 WHERE event_id = 2", "row 2: this is not a whole event"),
    ],
)
def test_damage_to_a_journal_is_named_by_its_row(journal, statement, message):
    with closing(sqlite3.connect(journal, isolation_level=None)) as connection:
        connection.execute(statement)
    with pytest.raises(TraceDamaged, match=f"j.db, {message}"), durable(journal):
        pass


@pytest.mark.parametrize("kept_bytes", [0, 100, 4096, 12_000, -4096, -100])
def test_a_journal_cut_short_is_never_taken_for_a_shorter_history(journal, kept_bytes):
    journal.write_bytes(journal.read_bytes()[:kept_bytes])
    with pytest.raises(TraceError, match=r"j\.db"), durable(journal):
        pass


def test_a_killed_machine_recovers():
    report = kill_and_recover(kills=10, seed=1)
    assert report.problems == ()
    assert min(report.credits_spent, report.commits_decided, report.effects_performed) > 5


def test_the_crash_check_notices_a_journal_that_forgets(tmp_path):
    run_victim(tmp_path, calls=30_000)
    for file in tmp_path.glob(f"{JOURNAL}*"):
        shutil.move(file, file.with_name(f"lost-{file.name}"))
    found = "\n".join(contradictions(tmp_path))
    assert "commit k1 was lost" in found
    assert "an effect of k1 came before its commit" in found
    assert "a spent credit came back" in found
    run_victim(tmp_path, calls=30_000)
    assert "spent 0 happened 2 times" in contradictions(tmp_path)
