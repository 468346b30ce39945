"""Finds or installs outside programs, runs them, and caches their results by content."""
