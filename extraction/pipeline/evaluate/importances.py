"""Adding what `evaluate` found to a stored bundle."""

from pathlib import Path

import msgspec

from extraction.bundle import EMBEDDINGS, FIDELITY, IMPORTANCES, Bundle, Fidelity, load, write_whole
from extraction.errors import ExtractionError
from extraction.metrics.results import BundleResult
from extraction.progress import Warn


def add_importances(folder: Path, measured: Bundle, result: BundleResult, warn: Warn) -> None:
    """And its fidelity, and the embeddings in `measured`.

    Other measures of importance stay, if they are of these concepts.
    """
    current = load(folder)
    if current.manifest != measured.manifest:
        raise ExtractionError("It was replaced while it was being measured.")
    names = {concept.name for concept in measured.concepts}
    importances = {
        measure: {name: value for name, value in values.items() if name in names}
        for measure, values in current.importances.items()
        if names <= values.keys()
    }
    importances[result.measure] = {concept.name: concept.importance for concept in result.concepts}
    fidelity = Fidelity(result.fidelity, result.faith, result.deletion.advantage)
    try:
        write_whole(folder / IMPORTANCES, msgspec.json.format(msgspec.json.encode(importances)))
        write_whole(folder / FIDELITY, msgspec.json.format(msgspec.json.encode(fidelity)))
        if EMBEDDINGS in measured.files:
            write_whole(folder / EMBEDDINGS, measured.files[EMBEDDINGS])
    except OSError as error:
        warn(f"The importances were not added to {folder}: {error.strerror}.")
