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
    additions = {name: measured.files[name] for name in [EMBEDDINGS] if name in measured.files}
    if result.measure and result.deletion:
        importances[result.measure] = {
            concept.name: concept.importance for concept in result.concepts if concept.importance
        }
        fidelity = Fidelity(result.fidelity, result.faith, result.deletion.advantage)
        additions[IMPORTANCES] = msgspec.json.format(msgspec.json.encode(importances))
        additions[FIDELITY] = msgspec.json.format(msgspec.json.encode(fidelity))
    try:
        for name, content in additions.items():
            write_whole(folder / name, content)
    except OSError as error:
        warn(f"The importances were not added to {folder}: {error.strerror}.")
