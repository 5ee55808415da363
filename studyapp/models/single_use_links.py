"""Links that each start one game. A link's code is its player's recruiter id."""

from django.db import models

from studyapp.models.studies import Study


class LinkState(models.TextChoices):
    UNUSED = "unused"
    USED = "used"  # for good: withdrawing, or deleting the id, does not free it
    REVOKED = "revoked"


class SingleUseLink(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, "single_use_links", db_index=False)
    code = models.CharField(max_length=16)
    state = models.CharField(max_length=10, choices=LinkState, default=LinkState.UNUSED)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "code"], name="one_link_a_code")]

    def __str__(self) -> str:
        return f"Single-use link to {self.study}"
