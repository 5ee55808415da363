"""The analysis plan that publishing freezes."""

from extraction.shared.method_names import spelled
from studyapp.tasks.scoring import Scoring

# Why a player is left out.
UNFINISHED = "unfinished"
INATTENTIVE = "attention checks"
BELOW_CHANCE = "below chance"
UNDER_AGE = "under age"  # stored before the study had a minimum age
REPEAT = "second game"
INELIGIBLE = (UNDER_AGE, REPEAT)  # in no figure, even those without exclusions
MARKED = "marked as not analysed"  # in a file, for no reason that it shows

TESTS = (
    "The unit of the table is one player's mean score on one method, in percent. Welch's two-sided "
    "tests compare methods among experts, non-experts and everyone, and experts with non-experts "
    "within each method; the paired test is given beside them. A 95% interval that is "
    "cluster-robust by player and by concept, with Satterthwaite's degrees of freedom, gives the "
    "difference on the study's own classes; with one class, it is the verdict. With two classes "
    "or more, the verdict treats classes as sampled too: it is the t-test on the classes' "
    "differences, with the players' covariance added, and widened to hold the first interval. "
    "Each method's own mean gets its interval in the same way."
)
AGAINST_CHANCE = (
    "So does its two-sided test against chance, for which nobody is left out for their score."
)
OF_WORDS = (
    "A player's score is the share of questions in which they saw something. A second measure is "
    "agreement: the mean cosine between two players' sets of letter trigrams on one concept, less "
    "that on two concepts of one bundle. Its tests are t-tests on the classes' means, or with one "
    "class on the concepts."
)


def exclusions_of(below_chance: bool, checks: int, forgiven: int, scoring: Scoring) -> list[str]:
    """Whom the analysis leaves out, each to follow "players who"."""
    rules = ["did not finish"]
    if below_chance and scoring.chance:
        rules.append(f"scored under {scoring.chance} overall")
    if checks > forgiven:
        failed = f"more than {forgiven}" if forgiven else "any"
        rules.append(f"failed {failed} of the attention checks")
    return rules


def plan_of(below_chance: bool, checks: int, forgiven: int, scoring: Scoring, primary: str) -> str:
    whom = ", or who ".join(exclusions_of(below_chance, checks, forgiven, scoring))
    pairs = f"{spelled(primary)}, the primary one, against each other" if primary else "every pair"
    sentences = [
        TESTS,
        OF_WORDS if scoring.is_in_words else AGAINST_CHANCE,
        f"Of the methods, or other conditions, the tests are of {pairs}, and Holm's method "
        "corrects the p-values over those.",
        f"Players who {whom} are left out; all finished games are reported too.",
    ]
    return " ".join(sentences)


def ineligibility(age: int | None, minimum_age: int, is_repeat: bool) -> str:
    if age is not None and age < minimum_age:
        return UNDER_AGE
    return REPEAT if is_repeat else ""


def exclusion(finished: bool, failed_checks: bool, below_chance: bool, ineligible: str) -> str:
    """Why a player is left out of the analysis, or nothing."""
    if not finished:
        return UNFINISHED
    if ineligible:
        return ineligible
    if failed_checks:
        return INATTENTIVE
    return BELOW_CHANCE if below_chance else ""
