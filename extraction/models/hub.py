"""timm's models, with their weights from huggingface.co."""

from contextlib import suppress
from typing import Any

import timm
from huggingface_hub import constants
from torch import nn


def create_model(name: str, pretrained: bool, **options: Any) -> nn.Module:
    """From the disk if it was downloaded before. The hub's client would first ask for news."""
    module: nn.Module
    was_offline = constants.HF_HUB_OFFLINE
    constants.HF_HUB_OFFLINE = True
    try:
        with suppress(Exception):
            module = timm.create_model(name, pretrained=pretrained, **options)
            return module
    finally:
        constants.HF_HUB_OFFLINE = was_offline
    module = timm.create_model(name, pretrained=pretrained, **options)
    return module
