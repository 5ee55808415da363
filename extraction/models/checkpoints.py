"""Reading weights from a file, never by running pickled code."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import timm
import torch
from torch import Tensor, nn

from extraction.errors import ExtractionError


def load_weights(module: nn.Module, path: Path, unused: tuple[str, ...] = ()) -> None:
    """Every weight must fit, but for those whose names start with one of `unused`."""
    try:
        state = _read_state_dict(path)
        module.load_state_dict({key: state[key] for key in state if not key.startswith(unused)})
    except Exception as error:
        raise ExtractionError(
            f"Cannot load {path} as this model's state dict: {str(error)[:500]}"
        ) from error


def _read_state_dict(path: Path) -> Mapping[str, Tensor]:
    if path.suffix.lower() == ".safetensors":
        state = safetensors.torch.load_file(path)
    else:
        state = torch.load(path, map_location="cpu", weights_only=True)
        state = state.get("state_dict", state)
    return timm.models.clean_state_dict(state)
