from argparse import Namespace

from extraction.cli.shared_options import model_of
from extraction.models.layer_choice import cut_network
from extraction.models.loading import load_network


def run(arguments: Namespace) -> int:
    model = model_of(arguments)
    network = load_network(model)
    width = max((len(layer.name) for layer in network.layers), default=0)
    for layer in network.layers:
        shape = " x ".join(map(str, layer.shape))
        kind = "never negative: NMF" if layer.non_negative else "signed: semi-NMF"
        print(f"{layer.name:{width}}  {shape:18}{kind}")
    print(f"Extraction uses {cut_network(network, model.layer).layer.name}.")
    return 0
