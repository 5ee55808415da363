"""The errors that fail one class or bundle, and let the others go on."""

import torch

from extraction.bundle import BundleError
from extraction.errors import ExtractionError

EXPECTED_ERRORS = (ExtractionError, BundleError, OSError, torch.OutOfMemoryError)
