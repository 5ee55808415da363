"""Reading what users bring: zips, bundles and plain folders."""
