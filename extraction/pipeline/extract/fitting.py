"""One class and one method, from a folder of photos to a bundle."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

import msgspec

from extraction.bundle import FORMAT, Bundle, Manifest
from extraction.data.cache import REVISION, digest
from extraction.data.listing import shuffled_files, source_name
from extraction.data.pictures import Photo
from extraction.data.selection import select_enough
from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.methods.interface import FitInput, Method
from extraction.pipeline.extract.packing import pack
from extraction.pipeline.label_check import label_warning
from extraction.pipeline.stored.contents import StoredBundle
from extraction.progress import Warn
from extraction.settings import Sampling
from extraction.shared.file_names import printable

LIBRARIES = ("conceptmatch", "torch", "timm", "numpy", "scikit-image", "pillow")
MIN_CANDIDATES_PER_PATCH = 4


@dataclass(frozen=True)
class FitRequest:
    folder: Path
    class_index: int
    method: Method
    sampling: Sampling
    negative_folders: tuple[Path, ...]


class Fit:
    """A request with its photos chosen: enough to tell whether a stored bundle answers it."""

    def __init__(self, request: FitRequest, engine: Engine, warn: Warn) -> None:
        self._request = request
        self._engine = engine
        self._warn = warn
        self._class_name = printable(request.folder.name)
        files = shuffled_files([request.folder], request.sampling.seed)
        self.photos = self._select(
            files, request.sampling.max_images, f"photos in {request.folder}"
        )
        self._negatives = self._select_negatives() if request.method.needs_negatives else []
        self._sources = {photo: source_name(photo.path, request.folder) for photo in self.photos}
        self._checksums = {source: photo.checksum for photo, source in self._sources.items()}
        self._label_doubt = label_warning(engine, self.photos, request.class_index)
        if self._label_doubt:
            warn(self._label_doubt)

    def is_answered_by(self, stored: StoredBundle) -> bool:
        """Whether it agrees in all that is known before the run, which decides the rest."""
        manifest, method = stored.manifest, self._request.method
        return (
            manifest.method == method.name
            and manifest.model == self._engine.network.name
            and manifest.layer == self._engine.cut.layer.name
            and manifest.class_name == self._class_name
            and manifest.class_index == self._request.class_index
            and manifest.run == self._run_record()
            and manifest.photos == self._checksums
            and stored.is_readable()
            and stored.explainer == method.explainer
        )

    def check_may_replace(self, manifest: Manifest) -> None:
        """Photos that the network doubts never take the place of a bundle of other photos."""
        fitted_on = set(manifest.photos.values())
        in_common = sum(photo.checksum in fitted_on for photo in self.photos)
        if self._label_doubt and in_common < min(len(fitted_on), len(self.photos)) / 2:
            raise ExtractionError(
                "The label is in doubt, so the bundle that was made from other photos is kept. "
                "If the label is right, delete that bundle or choose another --out."
            )

    def run(self) -> Bundle:
        request, engine, method = self._request, self._engine, self._request.method
        result = method.fit(
            FitInput(
                engine, self.photos, self._negatives, request.class_index, request.sampling.seed
            )
        )
        candidates = result.candidate_count or len(result.boxes)
        if candidates < MIN_CANDIDATES_PER_PATCH * method.patches:
            self._warn(
                f"There are only {candidates} patches for concepts of {method.patches} each, so "
                "the concepts overlap heavily. Use more photos, or lower --patches."
            )
        packed = pack(result, self._sources, self._negatives, self._class_name, engine.side)
        manifest = Manifest(
            format=FORMAT,
            method=method.name,
            algorithm=method.name,
            dictionary=method.dictionary(engine.cut).name,
            explainer=method.explainer,
            model=engine.network.name,
            layer=engine.cut.layer.name,
            class_name=self._class_name,
            class_index=request.class_index,
            run=self._run_record(),
            diagnostics={"patches": candidates, **result.diagnostics},
            concepts=packed.concepts,
            dropped=packed.dropped,
            negatives=packed.negatives,
            photos=self._checksums,
        )
        return Bundle(manifest, packed.files)

    def _run_record(self) -> dict[str, object]:
        """The manifest's `run`, passed through JSON so that it equals what is read back."""
        record = {
            "parameters": self._request.method,
            **asdict(self._request.sampling),
            **msgspec.structs.asdict(self._engine.fingerprint),
            "negatives": len(self._negatives),
            "negatives_sha256": digest([photo.checksum for photo in self._negatives]),
            "revision": REVISION,
            "versions": {library: version(library) for library in LIBRARIES},
        }
        return msgspec.json.decode(msgspec.json.encode(record), type=dict[str, object])

    def _select_negatives(self) -> list[Photo]:
        request = self._request
        if not request.negative_folders:
            raise ExtractionError(
                f"{request.method.name.upper()} needs negatives, and there is no other class to "
                "take them from. Give a folder of unrelated photos with --negatives."
            )
        files = shuffled_files(request.negative_folders, request.sampling.seed)
        foreign = [path for path in files if not path.is_relative_to(request.folder)]
        return self._select(foreign, request.sampling.max_negatives, "negatives", self.photos)

    def _select(
        self, files: Sequence[Path], limit: int, kind: str, exclude: Sequence[Photo] = ()
    ) -> list[Photo]:
        return select_enough(files, limit, self._engine.cache, kind, self._warn, exclude)
