from argparse import Namespace

from extraction.cli.shared_options import model_of
from extraction.models.loading import cut_network, load_network


def run(arguments: Namespace) -> int:
    model = model_of(arguments)
    network = load_network(model)
    width = max((len(layer.name) for layer in network.layers), default=0)
    for layer in network.layers:
        shape = " x ".join(map(str, layer.shape))
        print(f"{layer.name:{width}}  {shape:18}{'usable' if layer.non_negative else 'negative'}")
    print(f"Extraction uses {cut_network(network, model.layer).layer.name}.")
    return 0
