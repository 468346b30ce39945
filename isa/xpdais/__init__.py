"""Xpdais: PDAIS's credit allocator and mailbox as RISC-V instructions."""
