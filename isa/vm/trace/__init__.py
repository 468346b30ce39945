"""Trace events: how they are recorded, stored and replayed."""
