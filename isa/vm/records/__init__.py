"""The immutable records that operations take, return and keep, one family a file."""
