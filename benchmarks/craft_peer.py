"""craft-xai, the CRAFT authors' package. Needs `pip install --no-deps craft-xai==0.0.3`."""

import sys
import types
from typing import Any

from torch import nn


def craft_xai(trunk: nn.Module, head: nn.Module | None) -> Any:
    """Its `Craft`, for ten concepts on the CPU."""
    sys.modules["tensorflow"] = types.ModuleType("tensorflow")  # imported there, but not used
    from craft.craft_torch import Craft

    return Craft(trunk, head, number_of_concepts=10, device="cpu")
