"""The hardware, in Amaranth: the RV32 core, the SoC and the extension port."""
