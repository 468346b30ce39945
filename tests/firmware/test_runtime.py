"""Start-up code and the C library."""

import pytest
from support import REFERENCE, SIMULATORS, passes, written

from pdais import lab


@pytest.mark.parametrize("on", SIMULATORS)
def test_all_harts_can_use_the_library_at_once_and_their_lines_do_not_mingle(on):
    lines = passes("library.c", REFERENCE, on=on).stdout.splitlines()
    assert sorted(lines) == [f"hart {n}: 1.4142 {2**40 // 3} µs" for n in range(4)]


@pytest.mark.parametrize("on", SIMULATORS)
@pytest.mark.parametrize(
    ("body", "code", "said"),
    [
        ('printf("no newline"); return 3;', 3, "no newline"),
        ("return -1;", -1, ""),
        ("exit(256);", 256, ""),
        ("return 1u << 31;", -(2**31), ""),
        ("return write(1, NULL, 0);", 0, ""),
        ('__asm__ volatile("li sp, 0; li gp, 0; unimp");', 128, "illegal instruction"),
        ("static _Thread_local _Alignas(512) int x; return opaque((uint32_t)&x) % 512;", 0, ""),
        ("assert(1 + 1 == 3);", 134, "1 + 1 == 3"),
        ("return *(volatile int *)8;", 128, "load fault"),
        ("__builtin_trap();", 128, "illegal instruction"),
        ("clock_t t = clock(); return clock() > t;", 1, ""),
    ],
)
def test_the_run_ends_with_the_programs_code_and_last_words(tmp_path, on, body, code, said):
    names = ("assert", "pdais", "stdio", "stdlib", "time", "unistd")
    headers = "".join(f"#include <{name}.h>\n" for name in names)
    result = lab.run([written(tmp_path, "main.c", f"{headers}int main(void) {{ {body} }}")], on=on)
    assert result.exit_code == code
    assert said in result.stdout


def test_a_define_cannot_contradict_the_number_of_harts(tmp_path):
    with pytest.raises(lab.InputError, match="use --harts"):
        lab.run([written(tmp_path, "main.c", "int main(void) {}")], defines={"HARTS": 3})


@pytest.mark.parametrize("on", SIMULATORS)
def test_a_program_may_bring_its_own_start_and_write_half_of_tohost(tmp_path, on):
    source = """.globl _start, tohost
        _start: li a0, 2 * 21 + 1; sw a0, tohost, t0; 1: j 1b
        .data; .balign 8; tohost: .dword 0
    """
    assert lab.run([written(tmp_path, "bare.S", source)], on=on).exit_code == 21
