"""`make server` installs the whole package, but none of the libraries that only extraction uses."""

from importlib.util import find_spec

WHAT_TO_INSTALL = (
    "Extraction needs PyTorch and more, and this installation is the study server alone. "
    "Run `pip install .` in a checkout, here or on another computer, and import its bundles here."
)


def can_extract() -> bool:
    return find_spec("torch") is not None
