"""The commands and their arguments."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from extraction.cli.method_options import add_method_options
from extraction.cli.shared_options import (
    absolute_path,
    add_device_option,
    add_hardware_options,
    add_model_options,
)
from extraction.methods.registry import method_names
from extraction.settings import FIGURE_FORMATS, PRECISIONS, Evaluation, Sampling

DEFAULT_METHODS = ["abc", "craft"]


def build_parser(argv: Sequence[str] = ()) -> ArgumentParser:
    parser = ArgumentParser(
        prog="python -m extraction", description="Extract visual concepts from image classifiers."
    )
    command = parser.add_subparsers(dest="command", required=True).add_parser
    _extract(command("extract", help="write a bundle for each class and method"), _methods_in(argv))
    _explain(command("explain", help="explain the predictions for some images"))
    _evaluate(command("evaluate", help="measure bundles and write a report"))
    add_model_options(command("layers", help="list a model's layers"))
    _pilot(command("pilot", help="let the machine player play on bundles"))
    _check(command("check", help="compare a device with the CPU, and time it"))
    _samples(command("samples", help="write four sample classes of photos"))
    return parser


def _methods_in(argv: Sequence[str]) -> list[str]:
    """Read ahead, since a guest's settings are options too."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--method", nargs="*", default=[])
    methods: list[str] = parser.parse_known_args(argv)[0].method
    return methods


def _extract(parser: ArgumentParser, method_sources: list[str]) -> None:
    add = parser.add_argument
    add("photos", type=absolute_path, metavar="PHOTOS", help="holds one folder for each class")
    add("--out", type=absolute_path, required=True, metavar="BUNDLES", help="where bundles go")
    add(
        "--method",
        nargs="+",
        default=DEFAULT_METHODS,
        help=f"{', '.join(method_names())} or FILE.py:CLASS ({' '.join(DEFAULT_METHODS)})",
    )
    add("--name", type=str.lower, help="what one method's bundles are called, such as craft-r25")
    add("--classes", nargs="+", metavar="NAME", help="only these (all)")
    add(
        "--negatives",
        type=absolute_path,
        metavar="DIR",
        help="unrelated photos (the other classes')",
    )
    add("--max-images", type=int, default=Sampling.max_images, help="a class (%(default)s)")
    add("--max-negatives", type=int, default=Sampling.max_negatives, help="(%(default)s)")
    add("--seed", type=int, default=Sampling.seed, help="(%(default)s)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add_hardware_options(parser)
    add_model_options(parser)
    add_method_options(parser, method_sources)


def _explain(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("concepts", type=Path, metavar="BUNDLE", help="or a folder with examples of each concept")
    add("images", type=Path, nargs="+", metavar="IMAGE", help="files, or folders of them")
    add("--out", type=Path, required=True, metavar="DIR", help="for a figure and a JSON file each")
    add("--format", choices=FIGURE_FORMATS, default="png", type=str.lower, help="(%(default)s)")
    _add_explainer_options(parser)


def _evaluate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("bundles", type=Path, nargs="+", metavar="BUNDLES", help="or method/class/concept/*.jpg")
    add("--photos", type=absolute_path, help="holds one folder for each class")
    add("--out", type=Path, required=True, metavar="DIR", help="for report.html and results.json")
    add("--max-images", type=int, default=Evaluation.max_images, help="a class (%(default)s)")
    add("--questions", type=int, default=Evaluation.questions, help="machine player (%(default)s)")
    add("--seed", type=int, default=Evaluation.seed, help="(%(default)s)")
    _add_explainer_options(parser)


def _add_explainer_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--method", nargs="+", default=[], metavar="FILE.py:CLASS", help="yours, as in extract")
    add("--visual-tcav", action="store_true", help="in place of a bundle's own explainer")
    add("--negatives", type=absolute_path, metavar="DIR", help="(those that a bundle carries)")
    add_hardware_options(parser)
    add_model_options(parser, "A bundle names its model, unless that is one of your own.")


def _pilot(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("bundles", type=Path, nargs="+", metavar="BUNDLES")
    add("--questions", type=int, default=Evaluation.questions, help="a bundle (%(default)s)")
    add("--seed", type=int, default=Evaluation.seed, help="(%(default)s)")
    add_device_option(parser)
    add("--json", action="store_true", help="print JSON")


def _check(parser: ArgumentParser) -> None:
    add_device_option(parser)
    parser.add_argument("--precision", choices=PRECISIONS, default="float32", help="(%(default)s)")
    add_model_options(parser)


def _samples(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("out", type=Path, metavar="FOLDER")
    add("--views", type=int, default=100, help="photos a class (%(default)s)")
    add("--seed", type=int, default=0, help="(%(default)s)")
