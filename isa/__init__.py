"""What instructions mean: instruction tables, the platform, and the PDAIS reference VM."""
