"""ACE (Ghorbani et al., 2019), as its authors' code runs it: k-means on a photo's superpixels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
lazy from PIL import Image
lazy from skimage.segmentation import slic

from extraction.dictionaries.cosines import Vectors, coherence
from extraction.errors import ExtractionError
from extraction.methods.fit_result import FitResult, FittedConcept, best_first
from extraction.methods.interface import FitInput, Method, setting
from extraction.settings import require_range
lazy from extraction.attribution.visual_tcav import mean_vector
lazy from extraction.data.pictures import on_grey
lazy from extraction.dictionaries.k_means import k_means

if TYPE_CHECKING:
    from extraction.data.cache import Arrays
    from extraction.data.pictures import Photo, View

Mask = NDArray[np.bool_]
RESOLUTIONS = (15, 50, 80)
COMPACTNESS, SIGMA = 20, 1
MIN_AREA = 0.001  # of the photo
MAX_JACCARD = 0.5  # with a segment of a coarser resolution
MIN_SEGMENTS = 40  # a concept has more


@dataclass(frozen=True)
class Ace(Method):
    name = "ace"
    needs_negatives = True

    photos: int = setting(50, "ACE segments this many photos")
    clusters: int = setting(25, "ACE's clusters, before outliers are dropped")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("ACE's number of photos", self.photos, 2, 2000)
        require_range("ACE's number of clusters", self.clusters, 2, 100)

    def fit(self, data: FitInput) -> FitResult:
        entries = self._embed_segments(data)
        vectors, boxes, masks = (
            np.concatenate([entry[key] for entry in entries])
            for key in ("vectors", "boxes", "masks")
        )
        photo_indices = np.arange(len(entries)).repeat([len(entry["boxes"]) for entry in entries])
        labels, centres = k_means(vectors, min(self.clusters, len(vectors)), data.seed)
        kept = [
            cluster
            for cluster in range(len(centres))
            if is_common(photo_indices[labels == cluster], len(entries))
        ]
        if not kept:
            raise ExtractionError(
                "ACE dropped every cluster as too small or from too few photos. "
                "Raise --ace-photos, or lower --ace-clusters."
            )
        side = data.engine.side
        return FitResult(
            concepts=[
                self._concept(
                    component, np.flatnonzero(labels == cluster), vectors, centres[cluster]
                )
                for component, cluster in enumerate(kept)
            ],
            directions=centres[kept],
            photo_indices=photo_indices,
            boxes=boxes,
            mask_of=lambda patch: (
                np.unpackbits(masks[patch], count=side**2).reshape(side, side) > 0
            ),
            negative_mean=mean_vector(data.engine, data.negatives) if data.negatives else None,
            diagnostics={"clusters_dropped": len(centres) - len(kept)},
        )

    def _concept(
        self, component: int, members: NDArray[np.intp], vectors: Vectors, centre: Vectors
    ) -> FittedConcept:
        """The members nearest to the centre; the others are outliers."""
        scores = -np.linalg.norm(vectors[members] - centre, axis=1)
        best = best_first(scores, self.patches)
        patches = members[best]
        return FittedConcept((component,), patches, scores[best], coherence(vectors[patches]))

    def _embed_segments(self, data: FitInput) -> list[Arrays]:
        engine, side = data.engine, data.engine.side

        def segment(photo: Photo) -> tuple[Arrays, NDArray[np.uint8]]:
            view = photo.view(side)
            masks = distinct_segments(view)
            boxes = np.array([_box_round(mask) for mask in masks])
            images = np.stack([_alone_on_grey(view, mask) for mask in masks])
            return {"boxes": boxes, "masks": np.packbits(masks.reshape(len(masks), -1), 1)}, images

        def embed(photos: Sequence[Photo]) -> Iterator[Arrays]:
            for entry, images in engine.workers.on_host(segment, photos):
                yield {**entry, "vectors": engine.pooled(engine.normalise(images))}

        # One photo's segments fill many batches.
        group_size = 1 if engine.device.type == "cpu" else None
        return engine.per_photo("ACE segments", None, data.photos[: self.photos], embed, group_size)


def distinct_segments(view: View) -> Mask:
    """SLIC's segments at each resolution, less the tiny and the repeated: (segments, h, w)."""
    masks = np.zeros((0, *view.shape[:2]), bool)
    for count in RESOLUTIONS:
        labels = slic(view, count, COMPACTNESS, sigma=SIGMA, start_label=0)
        areas = np.bincount(labels.ravel())
        is_new = areas > MIN_AREA * labels.size
        for earlier in masks:
            shared = np.bincount(labels[earlier], minlength=len(areas))
            is_new &= shared / (areas + earlier.sum() - shared) <= MAX_JACCARD
        masks = np.concatenate([masks, labels == np.flatnonzero(is_new)[:, None, None]])
    return masks


def is_common(photo_indices: NDArray[np.intp], photo_count: int) -> bool:
    """Whether a cluster, given by its segments' photos, is large and spread over many photos."""
    segments, photos = len(photo_indices), len(set(photo_indices.tolist()))
    return segments > MIN_SEGMENTS and (
        photos > 0.5 * segments
        or (photos > 0.25 * segments and photos > 0.25 * photo_count)
        or (photos > 0.1 * segments and photos > 0.5 * photo_count)
    )


def _box_round(mask: Mask) -> tuple[int, int, int, int]:
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def _alone_on_grey(view: View, mask: Mask) -> View:
    """Stretched to the size of the view."""
    patch = on_grey(Image.fromarray(view), Image.fromarray(mask)).crop(_box_round(mask))
    return np.array(patch.resize(view.shape[:2], Image.Resampling.BICUBIC))
