"""Many runs of the real fit: over seeds, splits and settings."""
