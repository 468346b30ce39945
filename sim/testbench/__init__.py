"""Checks any unit against its reference under cocotb, with every hart active at once."""
