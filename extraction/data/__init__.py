"""Photos: finding, decoding and choosing them, and the cache of what is computed from them."""
