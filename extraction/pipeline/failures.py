"""The errors that fail one class or bundle, and let the others go on."""

import torch

from extraction.bundle import BundleError
from extraction.errors import ExtractionError
from extraction.inference.memory import is_out_of_memory


def expected_failure(error: Exception) -> str | None:
    """A sentence for the user, or None if the error is a fault in the code."""
    if isinstance(error, ExtractionError | BundleError | OSError):
        return str(error)
    if is_out_of_memory(error):
        return "The device ran out of memory; use fewer photos, or --device cpu."
    if isinstance(error, torch.AcceleratorError):
        cause = str(error).strip().partition("\n")[0]
        return f"The device failed ({cause}); `python -m extraction check` examines it."
    return None
