"""The example kernel contains its flows, and says so only while each protection is in place."""

import shutil
from dataclasses import replace

import pytest
from support import ROOT, SIMULATORS, needs_spike, written

from pdais import lab
from pdais.isa.xpdais.binding import XpdaisReference
from pdais.isa.xpdais.table import Code

KERNEL = ROOT / "firmware" / "xpdais" / "kernel"
SOC = lab.load(config=KERNEL / "soc.toml")


def run(folder=KERNEL, subject=SOC, on="spike"):
    return lab.run(sorted(folder.glob("*.[cS]")), subject, on=on, max_cycles=200_000)


def claims(text, verdict):
    return [line[7:] for line in text.splitlines() if line.startswith(f"{verdict:6} ")]


@pytest.mark.parametrize("on", SIMULATORS)
def test_every_claim_in_the_readme_holds(on):
    result = run(on=on)
    assert result.exit_code == 0, result.stopped or result.stdout
    promised = claims((KERNEL / "README.md").read_text(encoding="utf-8"), "ok")
    assert promised
    assert claims(result.stdout, "ok") == promised


@needs_spike
@pytest.mark.parametrize(
    ("protection", "without", "lost"),
    [
        ("napot(board_memory, BOARD_BYTES)", "-1", "the vandal"),
        ("xpdais_close(task - tasks);", "", None),
        ("if (dirty) task->xstatus", "if (0) task->xstatus", "the sleeper"),
        ("if (dirty) task->xpatience", "if (0) task->xpatience", None),
        ("xpdais_bind(task - tasks);", "xpdais_rebind(task - tasks), xpdais_bind(task - tasks);",
         "workers changed harts"),
    ],
    ids=["no PMP", "no close", "no save", "patience saved only if Dirty", "rebind to move"],
)  # fmt: skip
def test_a_kernel_without_one_protection_fails_or_hangs(tmp_path, protection, without, lost):
    text = (KERNEL / "kernel.c").read_text(encoding="utf-8")
    assert text.count(protection) == 1
    shutil.copytree(KERNEL, tmp_path, dirs_exist_ok=True)
    written(tmp_path, "kernel.c", text.replace(protection, without))
    result = run(tmp_path)
    if lost:
        assert any(claim.startswith(lost) for claim in claims(result.stdout, "FAILED"))
    assert result.exit_code == (1 if lost else None)


@needs_spike
def test_a_unit_that_ignores_shares_and_owners_lets_the_flooder_and_thief_through():
    class Lax(XpdaisReference):
        def grant(self, op):
            return Code.OK

        def cancel(self, op):
            permit = self._permit(op.rs1)
            return self._answer(self.vm.diffuse_cancel(permit.lease, permit))

    lax = replace(SOC, extension=replace(SOC.extension, reference=Lax))
    failed = claims(run(subject=lax).stdout, "FAILED")
    assert {"the flooder", "the thief"} <= {" ".join(claim.split()[:2]) for claim in failed}
