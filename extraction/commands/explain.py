import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path

from extraction.bundle import write_whole
from extraction.commands.options import given_model, hardware_of
from extraction.errors import ExtractionError
from extraction.explaining import Explainer, Explanation
from extraction.photos import list_files, printable
from extraction.progress import warn
from extraction.settings import FIGURE_FORMATS

SUFFIX = ".explanation"  # so that a figure never takes the place of its image


def run(arguments: Namespace) -> int:
    images = [file for path in arguments.images for file in _files(path)]
    if not images:
        raise ExtractionError(f"{arguments.images[0]} holds no image.")
    explainer = Explainer(
        arguments.concepts,
        given_model(arguments),
        negatives=arguments.negatives,
        visual_tcav=arguments.visual_tcav,
        warn=warn,
        **vars(hardware_of(arguments)),
    )
    status = 0
    taken: Counter[str] = Counter()
    for image in images:
        stem = image.stem
        while taken[stem.casefold()]:
            taken[image.stem.casefold()] += 1
            stem = f"{image.stem}-{taken[image.stem.casefold()]}"
        taken[stem.casefold()] += 1
        figure = arguments.out / f"{stem}{SUFFIX}.{arguments.format}"
        try:
            explanation = explainer.explain(image)
            _write(explanation, figure, arguments.format)
        except (ExtractionError, OSError) as error:
            print(f"FAILED: {error}", file=sys.stderr)
            status = 1
            continue
        best, concept = (explanation.content[key][0] for key in ("classes", "concepts"))
        print(
            f"{printable(image)}: {best['label']} ({best['probability']:.0%}); {concept['name']} "
            f"matters most ({concept['attributions'][0]:z.3f}); "
            f"wrote {printable(figure)} and .json",
            flush=True,
        )
    return status


def _write(explanation: Explanation, figure: Path, kind: str) -> None:
    """The figure and its numbers. A figure in another format stays only if it shows the same."""
    numbers, drawing = explanation.encode("json"), explanation.encode(kind)
    numbers_file = figure.with_suffix(".json")
    if numbers_file.is_file() and numbers_file.read_bytes() != numbers:
        for other in FIGURE_FORMATS:
            figure.with_suffix(f".{other}").unlink(missing_ok=True)
    write_whole(numbers_file, numbers)
    write_whole(figure, drawing)


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        return [file for file in list_files(path) if not file.stem.endswith(SUFFIX)]
    if not path.exists():
        raise ExtractionError(f"{printable(path)} does not exist.")
    return [path]
