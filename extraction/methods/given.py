"""Directions that the user already has, such as a sparse autoencoder's, shown as Peaks shows."""

import hashlib
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from extraction.dictionaries.cosines import Vectors, unit_rows
from extraction.errors import ExtractionError
from extraction.methods.fit_result import FitResult, best_first
from extraction.methods.interface import FitInput, Method, setting
from extraction.settings import require_range
from extraction.shared.measures import SOBOL
lazy from extraction.models.checkpoints import read_weight_sets

POSITIONS = 6000  # on which the most used directions are found
MAX_FILE_BYTES = 4 * 2**30
DECODER = re.compile(r"dec|direction|dictionary|components", re.IGNORECASE)
Matrices = dict[str, Vectors]


@dataclass(frozen=True)
class Given(Method):
    name = "given"
    explainer = SOBOL
    learns_directions = False

    directions: Path | None = setting(
        None, "for given: .npy, .npz, .pt or .safetensors", flag="--directions", metavar="FILE"
    )
    concepts: int = setting(32, "of more given directions, only the most used are concepts")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("The number of concepts", self.concepts, 1, 100)
        if self.directions is None:
            raise ExtractionError("The method given needs --directions FILE.")

    def recorded_settings(self) -> dict[str, object]:
        """The file's name and checksum, and not where it lies."""
        path = self._path()
        with path.open("rb") as stream:
            checksum = hashlib.file_digest(stream, "sha256").hexdigest()
        return {**super().recorded_settings(), "directions": path.name, "sha256": checksum}

    def fit(self, data: FitInput) -> FitResult:
        rows = read_directions(self._path(), data.engine.cut.channels)
        numbers = np.arange(len(rows))
        warnings = []
        if len(rows) > self.concepts:
            numbers = np.sort(_most_used(rows, data.positions(POSITIONS), self.concepts))
            warnings.append(
                f"Of {len(rows)} directions, the {self.concepts} that these photos use most are "
                "concepts; --given-concepts changes that."
            )
        result = data.show_at_peaks(rows[numbers], self.dictionary(data.engine.cut), self.patches)
        concepts = [
            replace(concept, number=int(numbers[concept.components[0]]))
            for concept in result.concepts
        ]
        return replace(result, concepts=concepts, warnings=warnings + result.warnings)

    def _path(self) -> Path:
        path = Path(self.directions or "")
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise ExtractionError(f"{path} is not a file of at most {MAX_FILE_BYTES >> 30} GB.")
        return path


def read_directions(path: Path, channels: int) -> Vectors:
    """(r, channels), from a matrix that lies either way. Of several, the decoder is taken."""
    matrices = {name: np.squeeze(array) for name, array in _arrays_in(path).items()}
    fitting = {
        name: array
        for name, array in matrices.items()
        if array.ndim == 2 and channels in array.shape
    }
    if not fitting:
        shapes = ", ".join(str(array.shape) for array in list(matrices.values())[:5]) or "nothing"
        raise ExtractionError(
            f"{path} holds {shapes}, but directions in this layer are (concepts, {channels})."
        )
    names = [name for name in fitting if DECODER.search(name)] or list(fitting)
    if len(names) > 1:
        raise ExtractionError(
            f"{path} holds several matrices that fit, {', '.join(names)}; "
            "save the one that you mean, or call it 'directions'."
        )
    matrix = fitting[names[0]]
    # A square matrix has its directions in rows, but for torch's linear layers.
    is_in_columns = matrix.shape[1] != channels or (
        len(matrix) == channels and names[0].endswith(".weight")
    )
    rows = np.ascontiguousarray(matrix.T if is_in_columns else matrix, np.float32)
    if not np.isfinite(rows).all():
        raise ExtractionError(f"The directions in {path} are not all finite numbers.")
    return rows


def _arrays_in(path: Path) -> Matrices:
    if path.suffix.lower() not in (".npy", ".npz"):
        return {
            f"{key}/{name}".strip("/"): tensor.detach().float().numpy()
            for key, weights in read_weight_sets(path).items()
            for name, tensor in weights.items()
        }
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {path.stem: loaded.astype(np.float32)}
        with loaded:
            return {name: array for name, array in loaded.items() if array.dtype.kind in "fiu"}
    except (ValueError, EOFError) as error:
        raise ExtractionError(f"{path} is not a NumPy file of numbers.") from error


def _most_used(rows: Vectors, positions: Vectors, count: int) -> NDArray[np.intp]:
    """Each position votes for the direction that is nearest in angle, with its projection on it."""
    units = unit_rows(rows)
    votes = np.zeros(len(rows), np.float32)
    for block in np.array_split(positions, 20):
        projections = block @ units.T
        np.add.at(votes, projections.argmax(1), projections.max(1).clip(min=0))
    return best_first(votes, count)
