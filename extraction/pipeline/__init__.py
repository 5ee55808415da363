"""Whole jobs, from folders to files: extracting, explaining and evaluating."""
