"""The whole job in one go: extract, import, publish, and rehearse."""

import hashlib
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from django.conf import settings

from studyapp.errors import StudyError
from studyapp.models import ConceptSet, Study
from studyapp.models.studies import DEFAULT_METHODS
from studyapp.services.designing import draw_study
from studyapp.services.importing import import_concepts
from studyapp.services.publishing import publish_study
from studyapp.services.simulation import simulate_players
from studyapp.services.studies import get_study

SIMULATED_PLAYERS = 216
SOME_CLASS_FAILED = 1  # it has said which, and the demo goes on with the others
SAMPLE_SLUG = "demo"
SAMPLE_VIEWS = "48"
# A small network on small inputs, with crops and concepts scaled down alike for both methods.
SAMPLE_OPTIONS = ("--model=resnet18", "--input-size=128", "--craft-crop=36", "--patches=20")


def prepare_sample_demo() -> tuple[Study, Study]:
    """A study for people and its rehearsal, on the sample classes. Made once."""
    existing = Study.objects.filter(slug=SAMPLE_SLUG).first()
    if existing and not existing.is_sample:
        raise StudyError(
            f"You have a study named {SAMPLE_SLUG!r} of your own. "
            "Point CONCEPTMATCH_DATA at another folder for the demo."
        )
    if existing:
        return _publish_pair(SAMPLE_SLUG, list(existing.concept_sets.all()))
    folder = settings.DATA_DIR / "demo"
    _run_extraction("samples", folder / "photos", "--views", SAMPLE_VIEWS)
    options = [*SAMPLE_OPTIONS, "--cache", str(folder / "cache")]
    return _publish_pair(SAMPLE_SLUG, _extract(folder / "photos", options, is_sample=True))


def prepare_photo_demo(photos: Path, options: Sequence[str]) -> tuple[Study, Study]:
    """The same on real classes. New concepts make a new study, so no answer is ever lost."""
    concept_sets = _extract(photos, options, is_sample=False)
    slug = f"demo-{_short_hash(sorted(concept_set.digest for concept_set in concept_sets))}"
    return _publish_pair(slug, concept_sets)


def _extract(photos: Path, options: Sequence[str], is_sample: bool) -> list[ConceptSet]:
    name = "sample" if is_sample else _short_hash([str(photos.resolve()), *options])
    out = settings.DATA_DIR / "demo" / f"bundles-{name}"
    _run_extraction("extract", photos.resolve(), "--out", out, *options)
    # A class that has since been removed from the photos may still have its bundle there.
    current = [
        folder for folder in sorted(out.glob("*/*/[!.]*")) if (photos / folder.parent.name).is_dir()
    ]
    if not current:
        raise StudyError("No class could be extracted, for the reasons above.")
    imported_sets, _ = import_concepts(current, is_sample)
    return [imported.concept_set for imported in imported_sets]


def _run_extraction(*arguments: str | Path) -> None:
    # A process of its own, so that the server never holds torch.
    status = subprocess.run([sys.executable, "-P", "-m", "extraction", *arguments]).returncode
    if status not in (0, SOME_CLASS_FAILED):
        raise StudyError("Extraction did not finish. Its work so far is kept for next time.")


def _publish_pair(slug: str, concept_sets: list[ConceptSet]) -> tuple[Study, Study]:
    rehearsal = f"{slug}-rehearsal"
    for name in (slug, rehearsal):
        if not Study.objects.filter(slug=name).exists():
            design = Study(slug=name, methods=[*DEFAULT_METHODS], is_rehearsal=name == rehearsal)
            draw_study(design, concept_sets)
    study = get_study(rehearsal)
    if study.last_number < SIMULATED_PLAYERS:  # also where an earlier run was stopped
        simulate_players(study, SIMULATED_PLAYERS - study.last_number)
    return publish_study(get_study(slug)), get_study(rehearsal)


def _short_hash(parts: Sequence[str]) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:6]
