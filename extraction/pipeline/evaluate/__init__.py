"""From bundles and photos to results.json and the report."""
