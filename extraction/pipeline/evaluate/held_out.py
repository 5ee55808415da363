"""Faith, on photos that the fit did not see."""

from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.inference.head import Head
from extraction.methods.interface import FitInput
from extraction.methods.registry import code_checksum
from extraction.metrics import faith
from extraction.metrics.results import HeldOut
from extraction.pipeline.evaluate.photos import ClassPhotos
from extraction.pipeline.stored.contents import StoredBundle
from extraction.pipeline.stored.explainer import open_dictionary
from extraction.settings import MIN_PHOTOS, Evaluation

HOLD_OUT_ONE_IN = 5


def measure_held_out(
    stored: StoredBundle, photos: ClassPhotos, engine: Engine, head: Head, settings: Evaluation
) -> HeldOut:
    """If the bundle saw nearly all the photos, its method is fitted again without some of them."""
    directions = stored.directions(engine.cut.channels)
    if directions is None:
        raise ExtractionError("It needs a method's directions, and this bundle has none.")
    is_learnt = stored.method is None or stored.method.learns_directions
    seen = photos.seen_by(stored.manifest) if is_learnt else set()
    held_out = [photo for photo in photos.all if photo not in seen][: settings.max_images]

    count = min(settings.max_images, max(faith.MIN_PHOTOS, len(photos.all) // HOLD_OUT_ONE_IN))
    remaining = sorted(seen.intersection(photos.all[count:]), key=lambda photo: photo.checksum)
    too_few_unseen = len(held_out) < min(count, faith.MIN_PHOTOS)
    refitted = False
    if too_few_unseen and len(remaining) >= MIN_PHOTOS and stored.method:
        own_engine = engine.for_code(code_checksum(type(stored.method)))
        data = FitInput(
            own_engine, remaining, stored.negatives(), photos.class_index, stored.run.seed
        )
        directions = stored.method.fit_directions(data)
        assert directions is not None  # the bundle has some
        held_out = photos.all[:count]
        refitted = True
    if len(held_out) < 2:
        if stored.method is None:
            raise ExtractionError(
                "The fit saw these photos. Give others, or the --method FILE.py:CLASS that made it."
            )
        raise ExtractionError("The fit saw these photos, and there are too few to hold some out.")

    dictionary = open_dictionary(stored, engine, directions)
    control = faith.with_random_directions(dictionary, engine.cut.is_signed, settings.seed)
    fitted, random = faith.faith_of(
        head, engine.activations(held_out), [dictionary, control], photos.class_index, settings.seed
    )
    return HeldOut(len(held_out), refitted, fitted, random)
