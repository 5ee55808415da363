"""Classifiers in plain PyTorch: loading one, its labels and layers, and cutting it at a layer."""
