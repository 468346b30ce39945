"""The host's side of HTIF: exit, the console, and the two system calls that tests use."""

import errno
import struct
from collections.abc import Callable

from ..firmware.program import Program
from ..isa.platform import MEMORY_BASE
from ..toolchain.errors import CheckFailed

__all__ = ["Host"]

SYSTEM, CONSOLE_WRITE = 0x0000, 0x0101  # a device and a command
SYS_WRITE, SYS_EXIT = 64, 93


class Host:
    def __init__(
        self, program: Program, memory: bytearray, echo: Callable[[bytes], object]
    ) -> None:
        self._program, self._memory, self._echo = program, memory, echo
        self.output = bytearray()
        self.exit_code: int | None = None

    def serve(self) -> None:
        """Acts on `tohost`, and clears it."""
        [request] = struct.unpack("<Q", self._read(self._program.tohost, 8))
        self._write(self._program.tohost, 0)
        command, payload = request >> 48, request & (1 << 48) - 1
        if command == CONSOLE_WRITE:
            self._print(bytes([payload & 0xFF]))
        elif command != SYSTEM:
            raise CheckFailed(f"the program made an unknown HTIF request, {request:#018x}")
        elif payload & 1:
            self.exit_code = _signed(payload) >> 1
        elif payload:
            self._system_call(payload)

    def _system_call(self, block: int) -> None:
        number, *args = (word & 0xFFFF_FFFF for word in struct.unpack("<4Q", self._read(block, 32)))
        result = -errno.ENOSYS
        if number == SYS_EXIT:
            self.exit_code = _signed(args[0])
        elif number == SYS_WRITE:
            self._print(self._read(args[1], args[2]))
            result = args[2]
        self._write(block, result)
        if self._program.fromhost:
            self._write(self._program.fromhost, 1)

    def _print(self, text: bytes) -> None:
        self.output += text
        self._echo(text)

    def _read(self, address: int, size: int) -> bytes:
        offset = address - MEMORY_BASE
        if not 0 <= offset <= len(self._memory) - size:
            raise CheckFailed(f"the program gave HTIF the address {address:#x}, outside memory")
        return bytes(self._memory[offset : offset + size])

    def _write(self, address: int, value: int) -> None:
        struct.pack_into("<q", self._memory, address - MEMORY_BASE, value)


def _signed(word: int) -> int:
    return (word & 0xFFFF_FFFF ^ 1 << 31) - (1 << 31)
