"""Area, timing and energy; the evidence, the gate that judges it, and the report page."""
