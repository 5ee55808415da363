"""Imported concepts."""

from django.db import models
from django.utils import timezone

from extraction.shared.measures import SOBOL, VISUAL_TCAV, WEIGHT
from studyapp.design.conditions import Origin
from studyapp.design.material import Topic

# For a bundle that does not name its explainer: any bundle can have the last beside its own.
EXPLAINERS = (WEIGHT, SOBOL, VISUAL_TCAV)


class Library(models.Manager["ConceptSet"]):
    """The sets that new studies can be drawn from."""

    def get_queryset(self) -> models.QuerySet[ConceptSet]:
        return super().get_queryset().filter(is_excerpt=False)


class ConceptSet(models.Model):
    """One bundle. Its concepts never change: a bundle extracted anew is another set."""

    digest = models.CharField(max_length=64, unique=True)
    method = models.CharField(max_length=40)
    model = models.CharField(max_length=200)
    layer = models.CharField(max_length=200)
    class_name = models.CharField(max_length=200)
    class_index = models.PositiveIntegerField(null=True)
    is_sample = models.BooleanField(default=False)
    has_sources = models.BooleanField(default=True)
    # From a study's package, with only the patches that its questions show; or half imported.
    is_excerpt = models.BooleanField(default=False)
    provenance = models.JSONField()
    importances = models.JSONField(default=dict)  # measure -> concept -> mean, low and high
    fidelity = models.JSONField(default=dict)  # as in the bundle
    imported_at = models.DateTimeField()

    objects = models.Manager["ConceptSet"]()
    library = Library()

    def __str__(self) -> str:
        return f"{self.method}/{self.model}/{self.layer}/{self.class_name}"

    @property
    def weights_checksum(self) -> str | None:
        """Of its network, where the bundle gives one."""
        checksum: str | None = self.provenance["run"].get("weights_sha256")
        return checksum

    @property
    def topic(self) -> Topic:
        return Topic(self.model, self.layer, self.class_name)

    @property
    def origin(self) -> Origin:
        return Origin(self.method, self.model, self.layer)

    @property
    def own_importances(self) -> dict[str, float]:
        """By concept: the size of its mean importance under the bundle's own explainer."""
        measured = [measure for measure in EXPLAINERS if measure in self.importances]
        explainer = self.provenance.get("explainer") or next(iter(measured), "")
        estimates = self.importances.get(explainer, {})
        return {name: abs(estimate["mean"]) for name, estimate in estimates.items()}


class Embeddings(models.Model):
    """The machine player's vectors by tile, as safetensors; apart, since lists never need them."""

    concept_set = models.OneToOneField(ConceptSet, models.CASCADE, related_name="embeddings")
    vectors = models.BinaryField()

    def __str__(self) -> str:
        return f"Embeddings of {self.concept_set}"


class Concept(models.Model):
    concept_set = models.ForeignKey(ConceptSet, models.CASCADE, related_name="concepts")
    name = models.CharField(max_length=200)
    coherence = models.FloatField(null=True)
    is_left_out = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["concept_set", "name"], name="one_concept_a_name")
        ]

    def __str__(self) -> str:
        return f"{self.concept_set}/{self.name}"


class Curation(models.Model):
    """The log of concepts that were left out by hand, or taken back."""

    concept = models.ForeignKey(Concept, models.CASCADE, related_name="curations")
    is_left_out = models.BooleanField()
    reason = models.CharField(max_length=500)
    by = models.CharField(max_length=60)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        change = "left out" if self.is_left_out else "restored"
        return f"{self.concept} was {change}: {self.reason}"


class Patch(models.Model):
    concept = models.ForeignKey(Concept, models.CASCADE, related_name="patches")
    rank = models.PositiveIntegerField()
    tile = models.CharField(max_length=32)
    square_tile = models.CharField(max_length=32)
    shape = models.FloatField()  # the logarithm of width over height
    source = models.TextField()
    photo = models.TextField()  # the source's checksum, or else its name
    box = models.JSONField()
    score = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["concept", "rank"], name="one_patch_a_rank")]

    def __str__(self) -> str:
        return f"{self.source} {self.box}"
