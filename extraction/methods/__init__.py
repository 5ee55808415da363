"""Methods that find concepts: one file or folder each, found by `registry`.

All are imported for `--help`, so each imports torch, SciPy and the like lazily.
"""
