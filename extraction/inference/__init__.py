"""Running a cut network fast: devices, rewritten trunks, batches, workers and per-photo results."""
