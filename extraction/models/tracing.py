"""The two halves of a module as graphs. Tracing patches torch for all threads while it runs."""

import copy
import operator
from collections.abc import Callable
from typing import Any

import torch
from timm.layers import BatchNormAct2d, get_notrace_functions, get_notrace_modules
from torch import fx, nn

from extraction.models.layers import Layer

Parts = dict[str, Any]  # a node's target -> the module or tensor that it uses


def trace_up_to_layer(module: nn.Module, layer: Layer) -> tuple[fx.Graph, Parts]:
    """g, with a private copy of everything that it uses."""
    graph, last, length = _trace(module, layer)
    for node in reversed(list(graph.nodes)[length:]):
        graph.erase_node(node)
    graph.output(graph.call_function(torch.relu, (last,)) if layer.rectified else last)
    parts = _parts_of(graph, module)
    return graph, {name: copy.deepcopy(part) for name, part in parts.items()}


def trace_from_layer(module: nn.Module, layer: Layer) -> fx.GraphModule:
    """f, on the network's own weights. Raises KeyError if it reads anything before the layer."""
    whole, last, length = _trace(module, layer)
    graph = fx.Graph()
    copies = {last: graph.placeholder("features")}
    for node in list(whole.nodes)[length:]:
        copies[node] = graph.node_copy(node, lambda source: copies[source])
    return fx.GraphModule(_parts_of(graph, module), graph)


class _Tracer(fx.Tracer):
    """Notes each module's output, and splits timm's norm-and-activation modules in two."""

    def __init__(self) -> None:
        super().__init__(autowrap_functions=tuple(get_notrace_functions()))
        # Each module's last output, and the number of nodes by then.
        self.outputs: dict[nn.Module, tuple[Any, int]] = {}

    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        is_opaque = isinstance(m, tuple(get_notrace_modules()))
        return is_opaque or super().is_leaf_module(m, module_qualified_name)

    def call_module(
        self, m: nn.Module, forward: Callable[..., Any], args: Any, kwargs: dict[str, Any]
    ) -> Any:
        output = super().call_module(m, forward, args, kwargs)
        if type(m) is BatchNormAct2d:
            output = m.act(output)
        self.outputs[m] = output, len(self.graph.nodes)
        return output


def _trace(module: nn.Module, layer: Layer) -> tuple[fx.Graph, fx.Node, int]:
    """The whole graph, the layer's output, and the number of nodes up to the layer's end."""
    tracer = _Tracer()
    graph = tracer.trace(module)
    for node in graph.find_nodes(op="call_method", target="view"):
        node.target = "reshape"  # a view such as x.view(n, -1) fails in channels-last layout
    output, length = tracer.outputs[module.get_submodule(layer.module_name)]
    return graph, output.node, length


def _parts_of(graph: fx.Graph, module: nn.Module) -> Parts:
    """What each node uses, under the node's name, which becomes its target.

    So a module that is called twice can be rewritten in one place and not the other.
    """
    parts: Parts = {}
    for node in graph.nodes:
        if node.op in ("call_module", "get_attr"):
            part = operator.attrgetter(node.target)(module)
            node.target = node.name
            parts[node.name] = _norm_of(part) if type(part) is BatchNormAct2d else part
    return parts


def _norm_of(combined: BatchNormAct2d) -> nn.BatchNorm2d:
    norm = nn.BatchNorm2d(combined.num_features, combined.eps, affine=combined.affine)
    norm.load_state_dict({key: combined.state_dict()[key] for key in norm.state_dict()})
    return norm.eval().requires_grad_(False)
