"""Kills a durable machine with SIGKILL at seeded points, and checks what each recovery finds.

The victim is this module, run as a program. It notes in a plain file what it was told and what its
receivers did: the outside world's memory, which the journal must never contradict.
"""

import os
import shutil
import signal
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from .audit import Audit
from .handles import Capability, Lease, Value
from .machine import Machine
from .records.commit import Decision
from .records.effects import Reply
from .results import Applied, applied
from .rights import Right
from .stored import durable

JOURNAL, NOTES, DOMAIN = "journal.db", "notes.txt", "D"
KILLS_A_JOURNAL = 10
MAX_CALLS = 30_000
"""The victim dies at a call or return drawn from this many, which span about two rounds."""


@dataclass(frozen=True)
class CrashReport:
    passed: bool
    kills: int
    credits_spent: int
    commits_decided: int
    effects_performed: int
    problems: tuple[str, ...]


def kill_and_recover(kills: int, seed: int) -> CrashReport:
    random, problems = Random(seed), list[str]()
    noted = Counter[str]()
    for first in range(0, kills, KILLS_A_JOURNAL):
        with TemporaryDirectory() as name:
            for kill in range(first, min(kills, first + KILLS_A_JOURNAL)):
                in_recovery = random.random() < 0.15
                run_victim(Path(name), random.randrange(1, MAX_CALLS), in_recovery=in_recovery)
                problems += (f"after kill {kill + 1}: {it}" for it in contradictions(Path(name)))
            noted.update(kind for kind, _ in _notes(Path(name)))
    effects = noted["keyed"] + noted["plain"]
    return CrashReport(not problems, kills, noted["spent"], noted["decided"], effects, (*problems,))


def run_victim(folder: Path, calls: int, *, in_recovery: bool = False) -> None:
    command = [sys.executable, "-m", __name__, folder, str(calls), str(int(in_recovery))]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != -signal.SIGKILL:
        raise ChildProcessError(f"the victim ended by itself:\n{done.stderr}")


def contradictions(folder: Path) -> list[str]:
    """Recovers a copy, so that the next victim meets the files just as the last one left them."""
    checker = Audit()
    with TemporaryDirectory() as name:
        shutil.copytree(folder, name, dirs_exist_ok=True)
        with durable(Path(name) / JOURNAL, trace=checker) as vm:
            state = vm.state
    found = [checker.violation.message] if checker.violation else []
    notes = Counter(_notes(folder))
    published = state.published.get(DOMAIN, 0)
    for (kind, subject), times in notes.items():
        decision = state.decisions.get((DOMAIN, subject))
        if times > 1:
            found.append(f"{kind} {subject} happened {times} times")
        if kind == "decided" and not decision:
            found.append(f"commit {subject} was lost")
        if kind in ("keyed", "plain") and not (decision and decision.sequence <= published):
            found.append(f"an effect of {subject} came before its commit")
    if sum(kind == "spent" for kind, _ in notes) > sum(it.spent for it in state.epochs.values()):
        found.append("a spent credit came back")
    if (counter := state.cells.get((DOMAIN, "counter"), 0)) != published:
        found.append(f"{published} increments were published, but the counter is {counter}")
    return found


def _notes(folder: Path) -> list[tuple[str, str]]:
    lines = (folder / NOTES).read_text().splitlines() if (folder / NOTES).exists() else []
    return [(kind, subject) for kind, subject in map(str.split, lines)]


def _note(folder: Path, kind: str, subject: object) -> None:
    with (folder / NOTES).open("ab", buffering=0) as file:
        file.write(f"{kind} {subject}\n".encode())


@dataclass
class _FileReceiver:
    folder: Path
    name: str
    deduplicates: bool

    def deliver(self, effect_key: str, payload: Value) -> Reply:
        if self.query(effect_key) is not Reply.Taken:
            _note(self.folder, self.name, payload)
        return Reply.Taken

    def query(self, effect_key: str) -> Reply:
        if not self.deduplicates:
            return Reply.Lost
        return Reply.Taken if tuple(effect_key.split()) in _notes(self.folder) else Reply.NotTaken


def _victim(folder: Path, calls: int, in_recovery: bool) -> None:
    countdown = count(calls, -1)

    def die_in_time(*event: object) -> None:
        if not next(countdown):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(die_in_time if in_recovery else None)
    with durable(folder / JOURNAL) as vm:
        sys.setprofile(die_in_time)
        for name in "keyed", "plain":
            vm.receivers[name] = _FileReceiver(folder, name, deduplicates=name == "keyed")
        lease = applied((vm.flow_rebind if vm.lease("A") else vm.flow_open)(vm.root, "A"))
        edge = applied(vm.couple(vm.root, "A", "A"))
        epoch = min(vm.state.epochs, default=0) or applied(vm.epoch_open(vm.root, 10**6, 1))
        arbiter = applied(vm.capability_delegate(vm.root, {Right.CommitArbitrate}, DOMAIN))
        for number in count(vm.state.decided.get(DOMAIN, 1)):
            key = f"k{number}"
            if not (decision := applied(vm.commit_query(lease, DOMAIN, key))):
                decision = _increment(vm, lease, arbiter, key)
                _note(folder, "decided", key)
            committed = applied(vm.commit_publish(vm.root, decision))
            for name in vm.receivers:
                applied(vm.effect_enqueue(vm.root, committed, f"{name} {key}", name, key))
                vm.effect_query(vm.root, f"{name} {key}")
                vm.effect_deliver(vm.root, f"{name} {key}")
            while isinstance(vm.diffuse_next(lease, sink=True), Applied):
                pass
            _note(folder, "spent", applied(vm.diffuse(lease, edge, epoch, key)).permit.credit[1])


def _increment(vm: Machine, lease: Lease, arbiter: Capability, key: str) -> Decision:
    branch = applied(vm.spec_begin(lease, DOMAIN))
    counter = applied(vm.spec_read(lease, branch, "counter"))
    writes = {"counter": counter + 1 if isinstance(counter, int) else 1}
    proposal = applied(vm.commit_propose(lease, branch, key, writes))
    return applied(vm.commit_decide(arbiter, applied(vm.commit_validate(vm.root, proposal))))


if __name__ == "__main__":
    _victim(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3] == "1")
