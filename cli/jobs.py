"""The commands that work on an extension: their arguments, and the lab's job behind each."""

import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import lab
from ..toolchain.errors import InputError, ToolError
from . import text
from .outcome import Outcome


def register(commands: Any) -> None:
    def command(handler: Callable[[Namespace], Outcome], *shared: str) -> ArgumentParser:
        summary = handler.__doc__
        parser = commands.add_parser(handler.__name__, help=summary, description=summary)
        for flag in (*shared, "--json"):
            parser.add_argument(flag, **_SHARED[flag])
        parser.set_defaults(handler=handler)
        return parser

    subject = ("--ext", "--config", "--harts")

    it = command(report, *subject, "--liberty")
    it.add_argument("--out", metavar="DIR", type=Path, default="report", help="default: report")
    it.add_argument("--effort", choices=("standard", "signoff"), default="standard")

    command(gate, "--ext").add_argument("folder", metavar="DIR", help="a report's folder")

    it = command(run, *subject)
    it.add_argument("files", metavar="FILE", nargs="+", help=".c and .S sources, or one ELF")
    it.add_argument(
        "--on",
        choices=("rtl", "spike", "spike-rtl", "lockstep"),
        default="rtl",
        help="default: rtl",
    )
    it.add_argument("--max-cycles", metavar="N", type=int, help="default: 50 million")
    it.add_argument("--vcd", metavar="FILE", help="write every register and port of the RTL")
    it.add_argument("--trace", metavar="FILE", help="write a PDAIS trace; on lockstep or spike")
    it.add_argument("--no-unit", action="store_true", help="run on the SoC without the unit")
    it.add_argument("-I", dest="includes", metavar="DIR", action="append", default=[])
    it.add_argument("-D", dest="defines", metavar="NAME[=VALUE]", action="append", default=[])

    it = command(workload, *subject, "--liberty")
    it.add_argument("name", metavar="NAME")
    it.add_argument("--variant", metavar="V", required=True)

    it = command(verify, *subject)
    it.add_argument("--dut", metavar="F.v", help="Verilog to check in place of the unit")
    it.add_argument(
        "--only",
        action="append",
        choices=("cocotb", "random", "formal", "mutation"),
        help="default: all",
    )
    it.add_argument("--out", metavar="DIR", default="verify-failure", help="for a failure's files")
    it.add_argument(
        "--operations", metavar="N", type=int, help="for each random run; default: as planned"
    )
    it.add_argument("--seed", metavar="N", type=int, default=1)

    it = command(cost, *subject, "--liberty")
    it.add_argument("verilog", metavar="FILE.v", nargs="?", help="default: the extension's unit")
    it.add_argument("--top", metavar="NAME", help="the top module of FILE.v")

    it = command(fit)
    it.add_argument("liberty", metavar="FILE.lib", nargs="+")
    it.add_argument("--out", metavar="FILE.toml", type=Path, required=True)

    it = command(export, *subject)
    it.add_argument("--out", metavar="DIR", required=True)
    it.add_argument(
        "--adapter", choices=("pcpi", "cfu", "cvxif", "mmio"), help="wrap the unit for other cores"
    )

    it = command(doctor)
    it.add_argument("--install", action="store_true", help="install now what is still to come")


_SHARED: dict[str, dict[str, Any]] = {
    "--ext": {"metavar": "PATH", "help": "your extension's folder; default: Xpdais"},
    "--config": {"metavar": "FILE", "help": "a TOML configuration"},
    "--harts": {"metavar": "N", "type": int, "help": "the number of harts, 1 to 16"},
    "--liberty": {
        "metavar": "F",
        "action": "append",
        "default": [],
        "help": "a Liberty file, plain or gzipped; repeat for more; default: built-in 130 nm",
    },
    "--json": {"action": "store_true", "help": "print one JSON object"},
}


def _subject(args: Namespace, **options: Any) -> Any:
    return lab.load(args.ext, args.config, harts=args.harts, **options)


def report(args: Namespace) -> Outcome:
    """verify, run, measure and judge: the main job"""
    summary = lab.report(args.out, _subject(args, effort=args.effort), liberty=args.liberty)
    return Outcome(summary, text.report(summary, args.out))


def gate(args: Namespace) -> Outcome:
    """judge a report's evidence again; exits 0 only on go"""
    judged = lab.gate(args.folder, lab.load(args.ext)).as_json()
    return Outcome(judged, text.gate(judged), ok=judged["verdict"] == "go")


def run(args: Namespace) -> Outcome:
    """run a program on the RTL, on Spike, or on both; one hart unless told"""
    from ..lab.running import GENERAL_PURPOSE

    def echo(output: bytes) -> None:
        sys.stdout.buffer.write(output)
        sys.stdout.buffer.flush()

    defines = (define.partition("=") for define in args.defines)
    result = lab.run(
        args.files,
        _subject(args, soc_defaults=GENERAL_PURPOSE),
        on=args.on,
        includes=args.includes,
        defines={name: value if equals else 1 for name, equals, value in defines},
        vcd=args.vcd,
        trace=args.trace,
        with_unit=not args.no_unit,
        echo=None if args.json else echo,
        **({} if args.max_cycles is None else {"max_cycles": args.max_cycles}),
    )
    region_cycles = None if result.region is None else len(result.region)
    data = {key: getattr(result, key) for key in ("exit_code", "stdout", "cycles", "instret")}
    data |= {"region_cycles": region_cycles, "stopped": result.stopped}
    print(text.run(data), file=sys.stderr)  # standard output is the program's
    return Outcome(data, "", ok=result.exit_code == 0)


def workload(args: Namespace) -> Outcome:
    """measure one workload on the RTL"""
    row = lab.workload(args.name, args.variant, _subject(args), liberty=args.liberty)
    return Outcome(row, text.workload(row))


def verify(args: Namespace) -> Outcome:
    """check the unit against its reference: cocotb, long random runs, proofs, mutants"""
    subject, only = _subject(args), {"only": args.only} if args.only else {}
    checks = lab.verify(subject, **only, operations=args.operations, seed=args.seed, dut=args.dut)
    summary = checks.as_json()
    if failed := checks.failed:
        again = {key: getattr(args, key) for key in ("ext", "config", "harts", "dut", "seed")}
        again |= {"only": "cocotb" if failed is checks.cocotb else "random"}
        again |= {"operations": failed.operations + 1}
        flags = (
            word for key, it in again.items() if it is not None for word in (f"--{key}", str(it))
        )
        summary["repeat"] = shlex.join(["pdais", "verify", *flags])
        if short := lab.explain(failed, args.out, subject, dut=args.dut):
            summary["shrunk"] = {"steps": short.steps, "failure": short.failure}
            summary["waveform"] = str(short.waveform)
    return Outcome(summary, text.verification(summary, in_full=True), ok=summary["passed"])


def cost(args: Namespace) -> Outcome:
    """area and timing of the unit, or of any Verilog"""
    if bool(args.verilog) != bool(args.top):
        raise InputError("give both a Verilog file and --top, or neither")
    if args.verilog:
        found = lab.cost_of_verilog(args.verilog, args.top, liberty=args.liberty)
    else:
        found = lab.cost(_subject(args), liberty=args.liberty)
    data = {
        "design": found.design,
        "technology": found.technology,
        "area_um2": found.area.logic_um2,
        "period_ns": found.timing.period_ns,
        "cells": found.area.cells,
        "flip_flops": found.area.flip_flops,
    }
    return Outcome(data, text.cost(data, found.timing.paths[:1]))


def fit(args: Namespace) -> Outcome:
    """fit a compact technology to Liberty files, for --liberty"""
    lab.fit(args.liberty, args.out)
    return Outcome({"files": [str(args.out)]}, f"Wrote {args.out}")


def export(args: Namespace) -> Outcome:
    """write the unit's Verilog, the C header and the tables"""
    files = [str(file) for file in lab.export(args.out, _subject(args), adapter=args.adapter)]
    return Outcome({"files": files}, "\n".join(f"Wrote {file}" for file in files))


def doctor(args: Namespace) -> Outcome:
    """say which outside programs are found"""
    from ..lab.doctor import examine_tools
    from ..toolchain.cache import cache_root

    tools = examine_tools(install=args.install)
    if broken := [tool for tool in tools if tool.status == "broken"]:
        print(text.tools(tools, cache_root()), file=sys.stderr)
        raise ToolError(f"{broken[0].name} cannot be used: {broken[0].detail}")
    data = {"tools": [tool._asdict() for tool in tools], "cache": str(cache_root())}
    return Outcome(data, text.tools(tools, cache_root()))
