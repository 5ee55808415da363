"""Checkpoints as training tools save them."""

import argparse
import collections
import enum
import pathlib

import numpy as np
import pytest
import timm
import torch
import torchvision
from support import nets

from extraction import ExtractionError, Model
from extraction.models.checkpoints import read_weight_sets
from extraction.models.loading import load_network


class AttributeDict(dict):
    """As Lightning keeps its hyperparameters."""


class Settings(dict):
    """A dictionary that its name does not give away."""


class Stage(enum.Enum):
    FIT = "fit"


class Planter:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return open, (str(self.file), "w")


def prefixed(prefix, state):
    return {prefix + name: tensor for name, tensor in state.items()}


def other_weights():
    return nets.seeded(seed=2).state_dict()


def load(content, tmp_path, source=None, **options):
    torch.save(content, tmp_path / "best.ckpt")
    source = source or nets.seeded(seed=5)
    return load_network(Model(source, weights=tmp_path / "best.ckpt", input_size=64, **options))


TRAINING_NOTES = {
    "args": argparse.Namespace(lr=0.1, data=pathlib.Path("x")),
    "hyper_parameters": AttributeDict(lr=0.1, stage=Stage.FIT),
    "settings": Settings(lr=0.1, data=Settings(size=64)),
    "best": np.float64(0.9),
    "history": collections.defaultdict(list, loss=[np.arange(3)]),
    "optimizer": {"state": {0: {"step": torch.ones(()), "exp_avg": torch.ones(3)}}},
    "rng_state": torch.get_rng_state(),
}


@pytest.mark.parametrize(
    "save",
    [
        lambda state: {
            "state_dict": {**prefixed("model.", state), "criterion.weight": torch.ones(3)},
            **TRAINING_NOTES,
        },
        lambda state: {"state_dict_ema": other_weights(), "state_dict": state, **TRAINING_NOTES},
        lambda state: {"model_state_dict": prefixed("module._orig_mod.", state), "epoch": 3},
        lambda state: {"state": {"model": prefixed("net.backbone.", state)}},
        lambda state: {
            "state_dict": {**prefixed("model_ema.", other_weights()), **prefixed("model.", state)}
        },
        lambda state: {"model_ema": state},
        lambda state: [state, {"lr": 0.1}],
        lambda state: nets.seeded(seed=1),  # the whole module, pickled
        lambda state: argparse.Namespace(model=nets.seeded(seed=1)),  # as fastai exports it
        lambda state: torch.optim.swa_utils.AveragedModel(nets.seeded(seed=1)).state_dict(),
    ],
)
def test_the_trained_weights_are_found(save, tmp_path):
    trained = nets.seeded(seed=1)
    network = load(save(trained.state_dict()), tmp_path)
    torch.testing.assert_close(network.module.state_dict(), trained.state_dict())


def test_the_format_before_zip_files_loads_and_runs_no_code(tmp_path):
    state, path = nets.seeded(seed=1).state_dict(), tmp_path / "old.pth"
    content = {"state_dict": state, "extra": Planter(tmp_path / "planted"), **TRAINING_NOTES}
    torch.save(content, path, _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_weight_sets(path)["state_dict"], dict(state))
    assert not (tmp_path / "planted").exists()


@pytest.mark.filterwarnings("ignore:Couldn't retrieve source code")
def test_the_old_format_gives_whole_modules_and_views_and_refuses_a_cut_file(tmp_path):
    module, path = nets.seeded(seed=1), tmp_path / "old.pth"
    values = torch.arange(24).reshape(4, 6)
    views = {"corner": values[1:, 2:].T, "half": values.half()[2], "none": values[:0].float()}
    torch.save({"model": module, "views": views}, path, _use_new_zipfile_serialization=False)
    torch.testing.assert_close(
        read_weight_sets(path), {"model": dict(module.state_dict()), "views": views}
    )
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ExtractionError, match="cut short"):
        read_weight_sets(path)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: torch.save({"a": torch.ones(1)}, path, pickle_protocol=4), "protocol 4"),
        (lambda path: path.write_text("version 1 of a pointer to a large file"), "not a file that"),
        (lambda path: path.mkdir(), "is a folder"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(write, message, tmp_path):
    write(tmp_path / "best.pt")
    with pytest.raises(ExtractionError, match=message):
        read_weight_sets(tmp_path / "best.pt")


def test_pickled_code_never_runs(tmp_path):
    load({"model": nets.seeded().state_dict(), "extra": Planter(tmp_path / "planted")}, tmp_path)
    assert not (tmp_path / "planted").exists()


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (
            lambda state: {"teacher": state, "student": other_weights()},
            "several networks, teacher and student",
        ),
        (lambda state: {**state, "deeper.weight": torch.ones(2, 2)}, "no place for deeper.weight"),
        (
            lambda state: {**prefixed("net.", state), "classifier.bias": torch.ones(2)},
            "no place for classifier.bias",
        ),
        (
            lambda state: {**state, "head.weight": torch.ones(7, 48)},
            r"head.weight has the shape \(7, 48\)",
        ),
        (lambda state: {"a.weight": torch.ones(1)}, "names such as a.weight"),
        (lambda state: {"epoch": 3}, "holds no weights"),
    ],
)
def test_weights_that_would_give_another_network_are_refused(save, message, tmp_path):
    with pytest.raises(ExtractionError, match=message):
        load(save(nets.seeded().state_dict()), tmp_path)


@pytest.mark.parametrize(
    ("options", "labels", "names"),
    [
        ({"num_classes": 4}, None, ["0", "1", "2", "3"]),
        ({"num_classes": 1, "in_chans": 1}, ["well", "ill"], ["well", "ill"]),
        ({"num_classes": 0}, None, []),
    ],
)
def test_a_named_architecture_takes_the_checkpoints_head_and_input(
    options, labels, names, tmp_path
):
    trained = timm.create_model("test_resnet", **options).eval()
    network = load(trained.state_dict(), tmp_path, "test_resnet", labels=labels)
    assert list(network.labels.names) == names
    image = network.probe_image()
    torch.testing.assert_close(network.module(image), trained(image))


def test_torchvisions_weights_load_under_a_name_that_timm_has_too(tmp_path):
    trained = torchvision.models.efficientnet_b0(num_classes=2).eval()
    network = load(trained.state_dict(), tmp_path, "efficientnet_b0")
    torch.testing.assert_close(network.probe_logits, trained(network.probe_image()))
