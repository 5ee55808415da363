"""A study's pool of questions."""

from django.db import models

from studyapp.design.dealing import Kind
from studyapp.models.concepts import Concept
from studyapp.models.studies import Study


class Question(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="questions")
    name = models.CharField(max_length=20)
    kind = models.CharField(max_length=10, choices=[(kind.value, kind.value) for kind in Kind])
    method = models.CharField(max_length=200)  # its condition's name
    slot = models.IntegerField()  # its place on the method's ring; negative if everyone meets it
    model = models.CharField(max_length=200)
    layer = models.CharField(max_length=200)
    class_name = models.CharField(max_length=200)
    concept = models.ForeignKey(Concept, models.PROTECT, related_name="+")
    example = models.TextField(blank=True)  # the tiles apart from the groups, between spaces
    groups = models.JSONField()  # [{"concept": label, "tiles": [...]}], the right one first

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "slot", "method"], name="one_question_a_slot")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def examples(self) -> list[str]:
        return self.example.split()
