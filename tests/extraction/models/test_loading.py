import socket

import huggingface_hub
import pytest
import safetensors.torch
import timm
import torch
from support import nets

from extraction import ExtractionError, Model, cli
from extraction.models.loading import load_cut, load_network


@pytest.mark.parametrize("file", ["tuned.pt", "tuned.safetensors"])
def test_a_timm_architecture_takes_the_users_weights_and_labels(tmp_path, file):
    module = nets.seeded(lambda: timm.create_model("resnet10t", num_classes=2))
    (torch.save if file.endswith("pt") else safetensors.torch.save_file)(
        module.state_dict(), tmp_path / file
    )
    network = load_network(Model("resnet10t", weights=tmp_path / file, labels=["no", "yes"]))
    images = torch.randn(1, 3, 64, 64)
    assert torch.equal(network.module(images), module(images))
    assert (network.name, network.labels.index_of("Yes")) == ("resnet10t-tuned", 1)


def test_the_checksum_follows_weights_and_code_but_not_the_object(tmp_path):
    def checksum(source):
        network = load_network(Model(source, input_size=32))
        return network.weights_checksum, network.structure_checksum

    assert checksum(nets.seeded()) == checksum(nets.seeded()) != checksum(nets.seeded(seed=1))
    assert checksum(nets.seeded(nets.Functional)) != checksum(
        nets.seeded(lambda: nets.Functional(2.0))
    )
    path = tmp_path / "mine.py"
    with open(nets.__file__) as original:
        path.write_text(original.read())
    before = checksum(f"{path}:seeded")
    path.write_text(path.read_text().replace("self.conv(x)) + x", "self.conv(x)) - x"))
    assert checksum(f"{path}:seeded") != before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer": "stem.3"}, "No layer 'stem.3'.*stem.2"),
        ({"layer": "head"}, "No layer 'head' gives feature maps"),
        ({"labels": ["a", "b"]}, "3 outputs, but there are 2 labels"),
        ({"weights": __file__}, "is not a file that torch.save writes"),
        ({"source": "resnet51z"}, "Cannot load the model 'resnet51z'"),
        ({"source": f"{nets.__file__}:absent"}, "Cannot build .*absent"),
        ({"source": torch.nn.Linear(3, 3)}, "fails on an image of 224 x 224"),
    ],
)
def test_a_wrong_model_option_is_named(options, message):
    with pytest.raises(ExtractionError, match=message):
        load_cut(Model(**{"source": nets.seeded(), **options}))


def test_a_model_file_can_import_its_neighbours(tmp_path):
    (tmp_path / "my_blocks.py").write_text("from support.nets import seeded")
    (tmp_path / "mine.py").write_text("from my_blocks import seeded as build")
    assert load_network(Model(f"{tmp_path}/mine.py:build")).name == "mine.build"


def test_weights_on_the_disk_need_no_word_with_the_hub(monkeypatch):
    load_network(Model("resnet18"))
    connections = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: connections.append(address))
    huggingface_hub.close_session()
    load_network(Model("resnet18"))
    assert connections == []


def test_layers_are_listed_with_their_shapes(capsys):
    assert cli.main(["layers", "--model", f"{nets.__file__}:seeded"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"norm 48 x 28 x 28 signed: semi-NMF", "stem 16 x 56 x 56 never negative: NMF"} < set(
        lines
    )
    assert lines[-1] == "Extraction uses relu."


def test_a_pretrained_timm_model_brings_its_labels_and_preprocessing():
    network = load_network(Model("resnet18"))
    assert (network.labels.index_of("n03028079"), network.side) == (497, 224)
    assert (network.name, network.weights) == ("resnet18", "resnet18.a1_in1k")
