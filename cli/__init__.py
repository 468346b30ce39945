"""The `pdais` command: it parses and prints, and holds no logic."""
