import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from extraction.bundle import write_whole
from extraction.cli.shared_options import given_model
from extraction.data.listing import list_files
from extraction.errors import ExtractionError
from extraction.pipeline.explain import Explainer
from extraction.pipeline.failures import expected_failure
from extraction.progress import warn
from extraction.report.explanation import Explanation
from extraction.settings import FIGURE_FORMATS
from extraction.shared.file_names import printable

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
        methods=arguments.method,
        device=arguments.device,
        precision=arguments.precision,
        cache=arguments.cache,
        warn=warn,
    )
    status = 0
    for image, stem in zip(images, _distinct_stems(images), strict=True):
        figure = arguments.out / f"{stem}{SUFFIX}.{arguments.format}"
        try:
            explanation = explainer.explain(image)
            _write(explanation, figure, arguments.format)
        except Exception as error:
            if not (message := expected_failure(error)):
                raise
            print(f"FAILED: {message}", file=sys.stderr)
            status = 1
            continue
        top_class = explanation.content["classes"][0]
        top_concept = explanation.content["concepts"][0]
        print(
            f"{printable(image)}: {top_class['label']} ({top_class['probability']:.0%}); "
            f"{top_concept['name']} matters most ({top_concept['attributions'][0]:z.3f}); "
            f"wrote {printable(figure)} and .json",
            flush=True,
        )
    return status


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        return [file for file in list_files(path) if not file.stem.endswith(SUFFIX)]
    if not path.exists():
        raise ExtractionError(f"{printable(path)} does not exist.")
    return [path]


def _distinct_stems(images: list[Path]) -> Iterator[str]:
    """`a`, then `a-2` for the next image of that name. Some disks ignore letter case."""
    taken = set()
    repeats: Counter[str] = Counter()
    for image in images:
        stem, name = image.stem, image.stem.casefold()
        while stem.casefold() in taken:
            repeats[name] += 1
            stem = f"{image.stem}-{repeats[name] + 1}"
        taken.add(stem.casefold())
        yield stem


def _write(explanation: Explanation, figure: Path, kind: str) -> None:
    """The figure and its numbers. A figure in another format stays only if it shows the same."""
    numbers, drawing = explanation.encode("json"), explanation.encode(kind)
    numbers_file = figure.with_suffix(".json")
    if numbers_file.is_file() and numbers_file.read_bytes() != numbers:
        for other in FIGURE_FORMATS:
            figure.with_suffix(f".{other}").unlink(missing_ok=True)
    write_whole(numbers_file, numbers)
    write_whole(figure, drawing)
