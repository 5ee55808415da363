"""From folders of photos to bundles, here or on a Dask cluster."""
