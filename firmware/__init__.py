"""The C runtime, and the code that turns sources into programs for the SoC."""
