"""`pdais vm` and `pdais trace check`, as a user meets them."""

import json
from pathlib import Path

import pytest

from pdais.cli.main import main
from pdais.isa.vm import model

EXAMPLE = Path(__file__).parents[2] / "examples" / "five_flows"
HEAD = "from pdais.isa.vm import *\nSCENARIO_VERSION = 1\n"


@pytest.fixture
def pdais(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*args):
        code = main([*map(str, args), "--json"])
        return code, json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(
    ("name", "seed", "commits", "total", "refusal"),
    [
        ("main", [], 1, 42, None),
        ("main", ["--seed", 7], 1, 42, None),
        ("stale_snapshot", ["--seed", 1], 2, 142, "StaleSnapshot"),
        ("lost_reply", ["--seed", 2], 1, 42, '"Unknown"'),
        ("slow_device", ["--seed", 3], 1, 42, "DeviceNotComplete"),
    ],
)
def test_the_five_flows(pdais, name, seed, commits, total, refusal):
    code, run = pdais("vm", "run", EXAMPLE / f"{name}.py", *seed)
    assert code == 0
    assert run["result"] == {
        "credits_spent": 2,
        "credits_unspent": 3,
        "origins_counted": 1,
        "commits": commits,
        "total": total,
        "effects_performed": 1,
        "epoch": "Closed",
    }
    assert refusal is None or refusal in Path(run["trace"]).read_text()
    assert "DIFFUSE_SEND m17" in Path(run["chart"]).read_text()
    assert pdais("trace", "check", run["trace"])[0] == 0
    assert pdais("vm", "replay", run["trace"])[1]["state_digest"] == run["state_digest"]


def test_a_scenario_goes_on_from_its_journal(pdais):
    body = "def scenario(world):\n    print('noise')\n    vm = world.vm\n"
    source = f"\ufeff{HEAD}{body}    return applied(vm.epoch_open(vm.root, 1, 1))\n"
    Path("s.py").write_bytes(source.replace("\n", "\r\n").encode())
    assert [pdais("vm", "run", "s.py", "--journal", "j.db")[1]["result"] for _ in "12"] == [1, 2]
    assert pdais("trace", "check", "j.db")[1]["events"] == 2
    assert pdais("vm", "replay", "vm-run/trace.jsonl")[1]["events"] == 2


@pytest.mark.parametrize(
    ("source", "code", "message"),
    [
        ("def scenario(world): pass", 2, "does not say its version"),
        ("SCENARIO_VERSION = 2", 2, "is of version 2"),
        (HEAD + "async def scenario(world): pass", 2, "plain `def scenario(world)`"),
        (HEAD + "def scenario(:", 2, "s.py, line 3: "),
        (HEAD + "LIMITS = Limits(mailbox_depth=0)", 2, "line 3: ValueError: mailbox_depth is 0"),
        (HEAD + "def scenario(world):\n    world.vm.flow_opne()", 2, "line 4: AttributeError"),
        (HEAD + "def scenario(world):\n    exit(0)", 2, "line 4: SystemExit"),
        (HEAD + "def scenario(world):\n    assert False", 1, "line 4: an assertion failed"),
        (
            HEAD + "def scenario(world):\n    applied(world.vm.flow_close(world.vm.root, 1))",
            1,
            "line 4: expected Applied, but the step was Rejected(NoSuchFlow)",
        ),
    ],
)
def test_a_scenario_that_goes_wrong_gets_one_message(pdais, source, code, message):
    Path("s.py").write_text(source)
    exit_code, answer = pdais("vm", "run", "s.py")
    assert exit_code == code
    assert message in answer["error"]


@pytest.mark.parametrize("command", ["vm run", "vm replay", "trace check"])
@pytest.mark.parametrize("file", ["missing.py", "."])
def test_a_file_that_cannot_be_read_is_bad_input(pdais, command, file):
    assert pdais(*command.split(), file)[0] == 2


def test_a_weakened_run_is_refused_by_the_trace_checker_and_by_replay(pdais):
    Path("found.py").write_text(
        pdais("vm", "check", "--weaken", "spend-twice")[1]["finding"]["scenario"]
    )
    assert pdais("vm", "run", "found.py")[0] == 1
    code, verdict = pdais("trace", "check", "vm-run/trace.jsonl")
    assert (code, verdict["invariant"]) == (1, "NoCreditDuplication")
    assert verdict["message"].startswith("vm-run/trace.jsonl, line 14: event 13 ")
    code, answer = pdais("vm", "replay", "vm-run/trace.jsonl")
    assert code == 1
    assert "line 14: DIFFUSE_SEND has result_variant 'Applied'" in answer["error"]
    assert "did you mean spend-twice?" in pdais("vm", "check", "--weaken", "spend2wice")[1]["error"]


def test_faults_and_check_have_their_json_keys(pdais, monkeypatch):
    code, faults = pdais("vm", "faults")
    assert (code, sum(case["passed"] for case in faults["cases"])) == (0, 30)
    monkeypatch.setattr(model, "PARTS", {"transport": model.PARTS["transport"]})
    monkeypatch.setattr(model, "TRAPS", {})
    code, checked = pdais("vm", "check")
    assert (code, len(checked["invariants"])) == (0, 10)
    assert checked["states"] > 1000
    assert checked["invariants"][0].keys() == {"name", "holds", "caught_when_weakened"}
