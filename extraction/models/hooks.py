"""The two halves of any module, by hooks on its layer. They need no tracing."""

import threading
from collections.abc import Sequence
from typing import cast

from torch import Tensor, nn

from extraction import onednn
from extraction.errors import ExtractionError
from extraction.models.layers import Layer, main_output

_hook_lock = threading.Lock()


class _LayerReachedError(Exception):
    """Ends the forward pass, and carries the layer's output out of it."""

    def __init__(self, output: Tensor) -> None:
        self.output = output


class UpToLayer(nn.Module):
    """Runs a module as it is, and stops at a layer. Leaves a hook on it until `release`."""

    def __init__(self, module: nn.Module, layer: Layer) -> None:
        super().__init__()
        self.module = module
        self._layer = layer
        self._this_thread = threading.local()
        self._hook = module.get_submodule(layer.module_name).register_forward_hook(self._count_call)

    def forward(self, images: Tensor) -> Tensor:
        self._this_thread.calls = 0
        try:
            with onednn.DenseLayers():
                self.module(images)
        except _LayerReachedError as reached:
            return reached.output.relu() if self._layer.rectified else reached.output
        raise ExtractionError("The network did not reach the chosen layer for some inputs.")

    def release(self) -> None:
        self._hook.remove()

    def _count_call(self, _module: nn.Module, _inputs: object, output: object) -> None:
        self._this_thread.calls += 1
        if self._this_thread.calls == self._layer.calls:
            raise _LayerReachedError(cast(Tensor, main_output(output)))


class FromLayer(nn.Module):
    """Runs a module on a blank image, with a given output in place of a layer's.

    One that notes the batch's size before the layer needs a `whole_batch` of blank images.
    """

    def __init__(
        self, module: nn.Module, layer: Layer, image_shape: Sequence[int], whole_batch: bool = False
    ) -> None:
        super().__init__()
        self.module = module
        self._layer = layer
        self._image_shape = image_shape
        self._whole_batch = whole_batch

    def forward(self, output: Tensor) -> object:
        calls = 0

        def replace_last_call(_module: nn.Module, _inputs: object, original: object) -> object:
            nonlocal calls
            calls += 1
            if calls != self._layer.calls:
                return original
            if isinstance(original, tuple):
                return output.contiguous(), *original[1:]
            return output.contiguous()

        count = len(self._layer.layout.to_activations(output)) if self._whole_batch else 1
        hooked = self.module.get_submodule(self._layer.module_name)
        with _hook_lock, hooked.register_forward_hook(replace_last_call):
            return self.module(output.new_zeros(count, *self._image_shape))
