"""The options for a model and for the hardware, and the settings that they give."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from extraction.settings import PRECISIONS, Hardware, Model


def absolute_path(text: str) -> Path:
    # Workers on a cluster have working directories of their own.
    return Path(os.path.abspath(text))


def add_device_option(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default=Hardware.device, help="auto, cpu, cuda, cuda:N or mps")


def add_hardware_options(parser: ArgumentParser) -> None:
    add_device_option(parser)
    parser.add_argument("--precision", choices=PRECISIONS, default=Hardware.precision)
    parser.add_argument(
        "--cache", type=absolute_path, metavar="DIR", help="(~/.cache/conceptmatch)"
    )


def hardware_of(arguments: Namespace) -> Hardware:
    return Hardware(arguments.device, arguments.precision, arguments.cache)


def add_model_options(parser: ArgumentParser, note: str | None = None) -> None:
    add = parser.add_argument_group("model", note).add_argument
    add(
        "--model",
        help="resnet50 (default), vgg16, inception_v3, a timm name, torchvision:NAME, "
        "or FILE.py:FUNCTION",
    )
    add("--layer", metavar="NAME", help="(the last one that decides the logits)")
    add("--weights", type=absolute_path, metavar="FILE", help="a checkpoint or a state dict")
    add(
        "--labels",
        type=absolute_path,
        metavar="FILE",
        help="one a line, with indices or not, or JSON",
    )
    add("--encoder", action="store_true", help="the outputs are features, not logits")
    add("--model-name", metavar="NAME", help="what bundles call the model")
    add("--input-size", type=int, metavar="PIXELS", help="(the model's own, else 224)")
    add("--mean", type=float, nargs="+", metavar="X", help="R G B, or one (the model's own)")
    add("--std", type=float, nargs="+", metavar="X", help="R G B, or one (the model's own)")


def model_of(arguments: Namespace) -> Model:
    source = arguments.model or Model.source
    file, _, function = str(source).rpartition(":")
    if file.endswith(".py"):
        source = f"{absolute_path(file)}:{function}"
    return Model(
        source=source,
        layer=arguments.layer,
        weights=arguments.weights,
        labels=arguments.labels,
        input_size=arguments.input_size,
        mean=tuple(arguments.mean) if arguments.mean else None,
        std=tuple(arguments.std) if arguments.std else None,
        name=arguments.model_name,
        encoder=arguments.encoder,
    )


def given_model(arguments: Namespace) -> Model | None:
    """None unless some model option is given, so that a bundle can name its own."""
    model = model_of(arguments)
    return model if arguments.model or model != Model() else None
