"""Runs programs on the Verilated SoC and on Spike; checks units against their references."""
