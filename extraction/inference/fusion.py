"""Rewriting a network, up to the chosen layer, into a faster one that computes the same."""

import copy
import logging
import operator
from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from extraction import onednn
from extraction.inference import fused_layers as fused
from extraction.inference.fused_layers import Activation, FusedConvolution, FusedLinear
from extraction.models.cut import Cut
from extraction.models.hooks import UpToLayer
from extraction.models.layers import RELUS
from extraction.models.tracing import Parts, trace_up_to_layer

logger = logging.getLogger(__name__)

# By a module's type, or a function.
ACTIVATIONS: dict[object, Activation] = {
    **dict.fromkeys([nn.ReLU, *RELUS], fused.RELU),
    **dict.fromkeys([nn.SiLU, functional.silu], fused.SILU),
    **dict.fromkeys([nn.Hardswish, functional.hardswish], fused.HARDSWISH),
    **dict.fromkeys([nn.GELU, functional.gelu], fused.GELU),
}


def fast_trunk(cut: Cut, device: torch.device, dtype: torch.dtype) -> nn.Module:
    """From normalised float32 images to the layer's output in `dtype`."""
    try:
        trunk = _rewrite(cut)
    except Exception as error:
        # Tracing runs the user's code on stand-ins for tensors, which can fail in any way.
        logger.warning(
            "%s cannot be traced, so it runs unfused: %s",
            cut.network.name,
            str(error).partition("\n")[0][:200],
        )
        plain = UpToLayer(copy.deepcopy(cut.network.module), cut.layer).to(device, dtype)
        return nn.Sequential(_Cast(dtype, torch.contiguous_format), plain)
    stem = _stem_of(trunk)
    if stem is None:
        return nn.Sequential(_Cast(dtype), _place(trunk, device, dtype))
    # Rounding pixels to bfloat16 would lay a false texture over smooth patches.
    exact = _place(trunk.get_submodule(stem), device, torch.float32)
    setattr(trunk, stem, nn.Identity())
    _place(trunk, device, dtype)
    setattr(trunk, stem, nn.Sequential(exact, _Cast(dtype)))
    return trunk


class _Cast(nn.Module):
    def __init__(
        self, dtype: torch.dtype, layout: torch.memory_format = torch.preserve_format
    ) -> None:
        super().__init__()
        self.dtype, self.layout = dtype, layout

    def forward(self, values: Tensor) -> Tensor:
        return values.to(self.dtype, memory_format=self.layout)


def _place(module: nn.Module, device: torch.device, dtype: torch.dtype) -> nn.Module:
    module.to(device=device, dtype=dtype)
    for child in module.modules():
        if isinstance(child, nn.Conv2d):
            child.to(memory_format=torch.channels_last)
        if isinstance(child, FusedConvolution):
            child.onednn = onednn.supports(device, dtype)
        if isinstance(child, FusedLinear):
            child.onednn = onednn.speeds_up_linear_layers(device, dtype)
    return module.eval()


def _stem_of(trunk: fx.GraphModule) -> str | None:
    """The first convolution, if nothing else reads the image's pixels."""
    image = next(iter(trunk.graph.nodes))
    readers = [node for node in image.users if node.target not in (getattr, "size", "dim")]
    if len(readers) == 1 and isinstance(getattr(trunk, readers[0].name, None), FusedConvolution):
        return str(readers[0].name)
    return None


def _rewrite(cut: Cut) -> fx.GraphModule:
    probe = cut.network.probe_image()
    graph, parts = trace_up_to_layer(cut.network.module, cut.layer)
    _remove_no_ops(graph, parts)
    _fold_batch_norms(graph, parts)
    interpreter = fx.Interpreter(fx.GraphModule(parts, graph), garbage_collect_values=False)
    expected = cut.activations(probe.clone()).grid
    with torch.inference_mode(), onednn.DenseLayers():
        interpreter.run(probe.clone())
        _fuse_convolutions(graph, parts, interpreter.env)
        _fuse_linear_layers(graph, parts)
        _reuse_residuals(graph, parts)
        trunk = fx.GraphModule(parts, graph)
        error = (cut.layer.layout.to_activations(trunk(probe)).grid - expected).norm()
    if not error <= 1e-3 * expected.norm():
        raise ValueError("its trace computes something else")
    return trunk


def _module_of(node: fx.Node, parts: Parts) -> Any:
    return parts[node.name] if node.op == "call_module" else None


def _sole_user(node: fx.Node) -> fx.Node | None:
    return next(iter(node.users)) if len(node.users) == 1 else None


def _bypass(graph: fx.Graph, node: fx.Node) -> None:
    node.replace_all_uses_with(node.all_input_nodes[0])
    graph.erase_node(node)


def _remove_no_ops(graph: fx.Graph, parts: Parts) -> None:
    for node in list(graph.nodes):
        if isinstance(_module_of(node, parts), nn.Identity | nn.Dropout):
            _bypass(graph, node)


def _fold_batch_norms(graph: fx.Graph, parts: Parts) -> None:
    for node in list(graph.nodes):
        convolution, user = _module_of(node, parts), _sole_user(node)
        if type(convolution) is nn.Conv2d and user:
            norm = _module_of(user, parts)
            if type(norm) is nn.BatchNorm2d and norm.track_running_stats:
                parts[node.name] = fuse_conv_bn_eval(convolution, norm).requires_grad_(False)
                _bypass(graph, user)


def _fuse_convolutions(graph: fx.Graph, parts: Parts, values: dict[fx.Node, Any]) -> None:
    """Take the sum and the activation after a convolution into it. `values` are from a pass."""
    for node in list(graph.nodes):
        convolution = _module_of(node, parts)
        if not FusedConvolution.accepts(convolution):
            continue
        user = _sole_user(node)
        if user and (residual := _residual(user, node, values)):
            user.prepend(node)  # the residual may be computed after the convolution
            node.args = (*node.args, residual)
            user.replace_all_uses_with(node)
            graph.erase_node(user)
        allowed = [fused.RELU] if len(node.args) > 1 else ACTIVATIONS.values()
        activation = _take_activation(graph, node, parts, allowed)
        parts[node.name] = FusedConvolution(convolution, activation)


def _fuse_linear_layers(graph: fx.Graph, parts: Parts) -> None:
    for node in list(graph.nodes):
        linear = _module_of(node, parts)
        if type(linear) is nn.Linear:
            activation = _take_activation(graph, node, parts, ACTIVATIONS.values())
            parts[node.name] = FusedLinear(linear, activation)


def _take_activation(
    graph: fx.Graph, node: fx.Node, parts: Parts, allowed: Collection[Activation]
) -> Activation:
    """Remove the activation that alone reads `node`, and return it."""
    user = _sole_user(node)
    if user is None:
        return fused.NO_ACTIVATION
    module = _module_of(user, parts)
    activation = ACTIVATIONS.get(user.target if module is None else type(module))
    is_exact = getattr(module, "approximate", user.kwargs.get("approximate", "none")) == "none"
    if activation is None or activation not in allowed or not is_exact:
        return fused.NO_ACTIVATION
    _bypass(graph, user)
    return activation


def _reuse_residuals(graph: fx.Graph, parts: Parts) -> None:
    """Let a sum go into its residual's memory where nothing can read that again."""

    def is_fused(node: fx.Node) -> bool:
        return isinstance(_module_of(node, parts), FusedConvolution)

    for node in filter(is_fused, graph.nodes):
        if len(node.all_input_nodes) == 2:
            residual = node.all_input_nodes[1]
            # Any other kind of maker or reader might share its memory through a view.
            is_private = is_fused(residual) and all(is_fused(user) for user in residual.users)
            is_last_reader = max(residual.users) is node  # nodes compare by their order
            parts[node.name].may_overwrite_residual = is_private and is_last_reader


def _residual(user: fx.Node, node: fx.Node, values: dict[fx.Node, Any]) -> fx.Node | None:
    """The other term, where `user` adds a tensor of the same shape to `node`."""
    others = [other for other in user.all_input_nodes if other is not node]
    if user.target is not operator.add or len(others) != 1:
        return None
    value = values[others[0]]
    return others[0] if isinstance(value, Tensor) and value.shape == values[node].shape else None
