"""Visual concepts from image classifiers: `fit` makes a bundle, and an `Explainer` uses it."""

from typing import TYPE_CHECKING

from extraction.bundle import Bundle, BundleError, load
from extraction.errors import ExtractionError
from extraction.settings import Model

if TYPE_CHECKING:
    from extraction.methods.abc import Abc, Segmentation
    from extraction.methods.craft import Craft
    from extraction.methods.ice import Ice
    from extraction.pipeline.explain import Explainer
    from extraction.pipeline.extract.api import fit

__all__ = [
    "Abc",
    "Bundle",
    "BundleError",
    "Craft",
    "Explainer",
    "ExtractionError",
    "Ice",
    "Model",
    "Segmentation",
    "fit",
    "load",
]


def __getattr__(name: str) -> object:
    """Imports the other names on first use, so that a reader of bundles loads no NumPy or torch."""
    match name:
        case "fit":
            from extraction.pipeline.extract.api import fit

            return fit
        case "Explainer":
            from extraction.pipeline.explain import Explainer

            return Explainer
        case "Abc":
            from extraction.methods.abc import Abc

            return Abc
        case "Segmentation":
            from extraction.methods.abc import Segmentation

            return Segmentation
        case "Craft":
            from extraction.methods.craft import Craft

            return Craft
        case "Ice":
            from extraction.methods.ice import Ice

            return Ice
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
