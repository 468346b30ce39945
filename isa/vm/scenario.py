"""Scenarios: Python files that set flows going on a scheduler."""

import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, redirect_stdout
from dataclasses import dataclass
from inspect import iscoroutinefunction, isgeneratorfunction
from pathlib import Path

from .machine import Machine
from .results import NotApplied
from .scheduler import Scheduler, Stalled
from .state import Limits
from .trace.chain import TraceError

SCENARIO_VERSION = 1
MAX_SCENARIO_BYTES = 1 << 20


class BadScenario(ValueError):
    """The file is not a scenario that can be run."""


class ScenarioFailed(ValueError):
    """It ran, and an assertion failed, a step that had to apply did not, or its flows stalled."""


@dataclass(frozen=True)
class Scenario:
    path: Path
    limits: Limits
    machine: type[Machine]
    function: Callable[[Scheduler], object]

    def play(self, vm: Machine, seed: int | None) -> object:
        """What the function returned; otherwise what its flows did, by name."""
        with _as_a_script(self.path), closing(Scheduler(vm, seed)) as world:
            summary = self.function(world)
            results = world.run()
        return results if summary is None else summary


def load_scenario(path: Path) -> Scenario:
    if path.suffix.lower() != ".py":
        raise BadScenario(f"{path}: a scenario is a .py file; a trace is for `pdais vm replay`")
    if not path.is_file():
        raise BadScenario(f"cannot read {path}: there is no such file")
    if path.stat().st_size > MAX_SCENARIO_BYTES:
        raise BadScenario(f"{path} is larger than the limit of 1 MiB")
    with _as_a_script(path):
        names = runpy.run_path(str(path))
    if (version := names.get("SCENARIO_VERSION")) != SCENARIO_VERSION:
        found = "does not say its version" if version is None else f"is of version {version!r}"
        raise BadScenario(f"{path} {found}; this reads `SCENARIO_VERSION = {SCENARIO_VERSION}`")
    function, limits = names.get("scenario"), names.get("LIMITS", Limits())
    machine = names.get("MACHINE", Machine)
    if not callable(function) or iscoroutinefunction(function) or isgeneratorfunction(function):
        raise BadScenario(f"{path} needs a plain `def scenario(world)`, which spawns its flows")
    if not isinstance(limits, Limits):
        raise BadScenario(f"{path}: LIMITS must be a pdais.isa.vm.Limits")
    if not (isinstance(machine, type) and issubclass(machine, Machine)):
        raise BadScenario(f"{path}: MACHINE must be a subclass of pdais.isa.vm.Machine")
    return Scenario(path, limits, machine, function)


@contextmanager
def _as_a_script(path: Path) -> Iterator[None]:
    """Lets it import its neighbours, and explains its errors by its own file and line."""
    folder = path.absolute().parent
    sys.path.insert(0, str(folder))
    try:
        with redirect_stdout(sys.stderr):  # standard output is for the command's own answer
            yield
    except TraceError:
        raise
    except SyntaxError as error:
        place = f"{error.filename or path}, line {error.lineno or 1}"
        raise BadScenario(f"{place}: {error.msg}") from error
    except (AssertionError, NotApplied, Stalled) as error:
        message = str(error) or "an assertion failed"
        raise ScenarioFailed(f"{_place(error, path)}: {message}") from error
    except (Exception, SystemExit) as error:
        raise BadScenario(f"{_place(error, path)}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(folder))


def _place(error: BaseException, path: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [it for it in frames if Path(it.filename).absolute().parent == path.absolute().parent]
    own = [it for it in own if not it.filename.startswith("<")]
    return f"{own[-1].filename}, line {own[-1].lineno}" if own else str(path)
