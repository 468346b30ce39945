"""The operations, one family a file. Each runs its guards, and only then has its effect."""
