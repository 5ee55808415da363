"""Measures of a bundle's concepts, and the structure of results.json."""
