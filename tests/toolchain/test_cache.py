import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdais.toolchain.cache import cached, digest

BUILDER = """
import os, signal, sys, time
from pdais.toolchain.cache import cached
def build(folder):
    (folder / "first").write_text("1")
    print("built", flush=True)
    os.kill(os.getpid(), signal.SIGKILL) if sys.argv[1] == "killed" else time.sleep(0.5)
    (folder / "second").write_text("2")
print(sorted(path.name for path in cached("kind", "key", build).iterdir()))
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PDAIS_CACHE", str(tmp_path / "a cache µ"))


def builder(fate):
    return subprocess.Popen(
        [sys.executable, "-c", BUILDER, fate], stdout=subprocess.PIPE, text=True
    )


def test_of_several_runs_at_once_one_builds_and_all_get_the_whole():
    outputs = [run.communicate()[0] for run in [builder("lives") for _ in range(3)]]
    assert sum("built" in output for output in outputs) == 1
    assert all("['first', 'second']" in output for output in outputs)


def test_a_killed_build_is_done_again_and_its_remains_are_cleared(tmp_path):
    assert builder("killed").communicate()[0] == "built\n"
    assert builder("lives").communicate()[0] == "built\n['first', 'second']\n"
    assert not list(tmp_path.rglob("*partial*"))


def test_a_failed_build_leaves_no_entry():
    with pytest.raises(ZeroDivisionError):
        cached("kind", "key", lambda folder: (folder / "half").write_text("x") / 0)
    assert list(cached("kind", "key", lambda folder: None).iterdir()) == []


def test_a_path_stands_for_its_content_and_not_its_place(tmp_path):
    for name in "ab":
        (tmp_path / name / "__pycache__").mkdir(parents=True)
        (tmp_path / name / "__pycache__" / "noise").write_text(name)
        (tmp_path / name / "source").write_text("same")
    assert digest(tmp_path / "a") == digest(tmp_path / "b")
    (tmp_path / "b" / "source").write_text("edited")
    assert digest(tmp_path / "a") != digest(tmp_path / "b")


keys = st.recursive(st.text("ab[1", max_size=3) | st.integers(0, 11), st.lists, max_leaves=5)


@settings(derandomize=True, deadline=None)
@given(keys, keys)
def test_keys_share_a_digest_only_if_they_are_equal(a, b):
    assert (digest(a) == digest(b)) == (a == b)
