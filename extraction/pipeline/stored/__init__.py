"""A stored bundle put to use: what it records, the network that it names, and its explainer."""
