"""Visual concepts from image classifiers: `fit` makes a bundle, and an `Explainer` uses it."""

import importlib
from typing import TYPE_CHECKING

from extraction.bundle import Bundle, BundleError, load
from extraction.errors import ExtractionError
from extraction.settings import Model
from extraction.shared.installation import WHAT_TO_INSTALL, can_extract

if TYPE_CHECKING:
    from extraction.dictionaries.interface import Dictionary as Dictionary
    from extraction.methods.abc import Abc as Abc
    from extraction.methods.abc import Segmentation as Segmentation
    from extraction.methods.ace import Ace as Ace
    from extraction.methods.channels import Channels as Channels
    from extraction.methods.craft import Craft as Craft
    from extraction.methods.given import Given as Given
    from extraction.methods.ice import Ice as Ice
    from extraction.methods.interface import Method as Method
    from extraction.methods.interface import setting as setting
    from extraction.methods.peaks import Peaks as Peaks
    from extraction.methods.random import Random as Random
    from extraction.pipeline.explain import Explainer as Explainer
    from extraction.pipeline.extract.api import fit as fit
    from extraction.pipeline.writer import write_bundle as write_bundle

# Imported on first use, so that a reader of bundles loads no NumPy or torch.
_MODULES = {
    "Abc": "methods.abc",
    "Ace": "methods.ace",
    "Channels": "methods.channels",
    "Craft": "methods.craft",
    "Dictionary": "dictionaries.interface",
    "Explainer": "pipeline.explain",
    "Given": "methods.given",
    "Ice": "methods.ice",
    "Method": "methods.interface",
    "Peaks": "methods.peaks",
    "Random": "methods.random",
    "Segmentation": "methods.abc",
    "fit": "pipeline.extract.api",
    "setting": "methods.interface",
    "write_bundle": "pipeline.writer",
}
__all__ = ["Bundle", "BundleError", "ExtractionError", "Model", "load"]
__all__ += list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if not can_extract():
        raise ImportError(WHAT_TO_INSTALL)
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
