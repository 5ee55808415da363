"""timm's models, with their weights from huggingface.co."""

from typing import Any

import timm
from huggingface_hub import constants, try_to_load_from_cache
from torch import nn

WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")


def create_model(name: str, pretrained: bool, **options: Any) -> nn.Module:
    """From the disk if it was downloaded before. The hub's client would first ask for news."""
    was_offline = constants.HF_HUB_OFFLINE
    constants.HF_HUB_OFFLINE = was_offline or _is_downloaded(name)
    try:
        module: nn.Module = timm.create_model(name, pretrained=pretrained, **options)
    finally:
        constants.HF_HUB_OFFLINE = was_offline
    return module


def _is_downloaded(name: str) -> bool:
    source, repository = timm.models.parse_model_name(name)
    if source is None:
        config = timm.models.get_pretrained_cfg(name)
        repository = config.hf_hub_id or "" if config else ""
    if source == "local-dir" or not repository:
        return False
    repository, _, revision = repository.partition("@")
    found = (
        try_to_load_from_cache(repository, file, revision=revision or None) for file in WEIGHT_FILES
    )
    return any(isinstance(path, str) for path in found)
