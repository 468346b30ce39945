"""Testbench parts that know of flows, epochs and permits."""
