"""How fast the VM runs, and how little memory its trace checker needs.

Run as a program, this module writes a long trace to standard output, or checks one from its input.
"""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

from .audit import audit
from .machine import Machine
from .results import applied
from .state import Limits
from .stored import read_trace
from .trace.chain import new_header
from .trace.event import OP_VERSION, TraceEvent
from .trace.lines import TraceWriter


def operations_per_second(messages: int, *, fused: bool, traced: bool = False) -> float:
    """A message takes four operations, or two of the fused ones."""
    vm = Machine(trace=(lambda event: None) if traced else None)
    sender, receiver = (applied(vm.flow_open(vm.root, name)) for name in "AB")
    edge = applied(vm.couple(vm.root, "A", "B"))
    epoch = applied(vm.epoch_open(vm.root, messages, max_hops=1))
    start = time.process_time()
    for word in range(messages):
        if fused:
            vm.diffuse(sender, edge, epoch, word)
            vm.diffuse_next(receiver)
        else:
            vm.diffuse_send(sender, applied(vm.diffuse_reserve(sender, edge, epoch)), word)
            vm.diffuse_ack(receiver, applied(vm.diffuse_receive(receiver)))
    elapsed = time.process_time() - start
    assert vm.ledger(epoch).spent == messages
    return messages * (2 if fused else 4) / elapsed


def stream_check(events: int) -> tuple[float, float]:
    """The checker's own CPU seconds and peak megabytes, on a trace that comes through a pipe."""
    program = [sys.executable, "-m", __name__]
    with subprocess.Popen([*program, "write", str(events)], stdout=subprocess.PIPE) as writer:
        checker = subprocess.run(
            [*program, "check", str(events)], stdin=writer.stdout, capture_output=True, text=True
        )
    if checker.returncode:
        raise ChildProcessError(f"the trace checker did not accept the stream:\n{checker.stderr}")
    seconds, megabytes = map(float, checker.stdout.split())
    return seconds, megabytes


def short_events() -> Iterator[TraceEvent]:
    """An endless stream from A to B, with only the members that a hardware monitor would know."""
    ids = count(1)

    def event(name: str, **members: Any) -> TraceEvent:
        return TraceEvent("stream", next(ids), name, OP_VERSION, "Applied", 0, **members)

    host, edge = {"authority": "host"}, {"target_flow_id": "B", "topology_generation": 1}
    for flow in "AB":
        yield event("FLOW_OPEN", flow_id=flow, flow_generation=1, operands=host)
    yield event("COUPLE_ADMIT", flow_id="A", operands=host, **edge)
    yield event("EPOCH_OPEN", event_epoch=1, operands=host | {"credit": 2**32 - 1})
    for serial in count():
        credit = {"event_epoch": 1, "credit_id": serial, "flow_generation": 1}
        yield event("DIFFUSE_RESERVE", flow_id="A", **credit, **edge)
        yield event("DIFFUSE_SEND", flow_id="A", **credit, **edge)
        yield event("DIFFUSE_RECEIVE", flow_id="B", **credit)
        yield event("DIFFUSE_ACK", flow_id="B", **credit)


def _write(events: int) -> None:
    writer = TraceWriter(sys.stdout.buffer, new_header("stream", Limits()))
    for event in islice(short_events(), events):
        writer(event)
    writer.finish()


def _check(events: int) -> None:
    with read_trace(Path("/dev/stdin")) as trace:
        checked = audit(trace)
    assert (checked.events, checked.violation) == (events, None)
    # Not getrusage, whose peak starts from that of the process that started this one.
    (peak_kib,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(time.process_time(), int(peak_kib) * 1024 / 1e6)


if __name__ == "__main__":
    {"write": _write, "check": _check}[sys.argv[1]](int(sys.argv[2]))
