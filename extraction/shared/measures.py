"""The measures of importance, by their keys in a bundle, and what pages and figures call them."""

from dataclasses import dataclass

VISUAL_TCAV = "visual-tcav"
SOBOL = "sobol"
WEIGHT = "weight"


@dataclass(frozen=True)
class Measure:
    name: str
    global_title: str  # of its mean over photos
    local_title: str  # of its attribution in one image
    ordering: str  # completes "ordered by"


MEASURES = {
    VISUAL_TCAV: Measure(
        name="Visual-TCAV",
        global_title="Visual-TCAV attribution",
        local_title="Visual-TCAV attribution",
        ordering="Visual-TCAV attribution",
    ),
    SOBOL: Measure(
        name="Sobol index",
        global_title="Total Sobol index",
        local_title="Total Sobol index (it has no sign)",
        ordering="total Sobol index",
    ),
    WEIGHT: Measure(
        name="Weight",
        global_title="Weight",
        local_title="Contribution to the logit",
        ordering="weight (FeatureRank)",
    ),
}
