"""What the planner learns from a pilot: its design, and how much each thing in it varies."""

from dataclasses import asdict, dataclass
from math import sqrt

import pandas as pd

from studyapp.analysis import assumptions
from studyapp.analysis.assumptions import Assumptions, Plan, Spread

# What the default SDs weigh against a pilot, in degrees of freedom: as much as seven classes.
ASSUMED_DF = 6


@dataclass(frozen=True)
class Size:
    """The counts are for one method, on average."""

    players: int
    methods: int
    classes: int
    concepts: float
    questions: float
    answers: float


def assumptions_from(answers: pd.DataFrame, has_primary: bool = False) -> Assumptions | None:
    """None where the answers cannot tell the variances apart."""
    if "concept_id" not in answers or "question_id" not in answers or answers.empty:
        return None
    methods = answers["method"].nunique()
    size = Size(
        players=answers["participant"].nunique(),
        methods=methods,
        classes=answers["class"].nunique() if "class" in answers else 1,
        concepts=answers["concept_id"].nunique() / methods,
        questions=answers["question_id"].nunique() / methods,
        answers=len(answers) / methods,
    )
    if min(size.players, size.methods, size.concepts) < 2:
        return None
    measured = measured_variances(answers)
    if not measured.get("answer_sd"):
        return None
    sds, dfs = {}, {}
    for name, assumed_sd in asdict(Spread()).items():
        variance = measured.get(name, 0)
        df = _pilot_df(name, max(variance, assumed_sd**2), size) if name in measured else 0
        # The update of a scaled inverse chi-squared prior: a mean, weighted by the df.
        shrunk = (ASSUMED_DF * assumed_sd**2 + df * variance) / (ASSUMED_DF + df)
        sds[name], dfs[name] = min(round(sqrt(shrunk), 2), 100), round(ASSUMED_DF + df, 1)
    return Assumptions(_plan_like(size, has_primary), Spread(**sds), dfs)


def measured_variances(answers: pd.DataFrame) -> dict[str, float]:
    """By the method of moments, under Spread's names. Those that cannot be measured are missing.

    Two answers covary by the variances of all that they share, such as a concept and its class.
    So each variance is the difference between the covariances of two kinds of pairs.
    """
    sums = _PairSums(answers)

    def by_strangers(*shared: str) -> pd.Series:
        return sums.sharing(*shared) - sums.sharing("participant", *shared)

    # Pairs of answers by two players, which share at least this.
    any_pair, method = by_strangers(), by_strangers("method")
    any_class, class_and_method = by_strangers("class"), by_strangers("method", "class")
    concept, question = by_strangers("concept_id"), by_strangers("question_id")
    # The covariances of those that share exactly this.
    nothing = _covariance(any_pair - method - any_class + class_and_method)
    only_class = _covariance(any_class - class_and_method)
    only_method = _covariance(method - class_and_method)
    same_fit = _covariance(class_and_method - concept)
    same_concept = _covariance(concept - question)
    same_question = _covariance(question)
    if pd.isna(same_concept):  # one question a concept
        same_concept = same_question
    ease = only_class - nothing

    # What it adds that two answers are by one player: on two methods, and on one.
    player, player_and_method = sums.sharing("participant"), sums.sharing("participant", "method")
    on_two_concepts = player_and_method - sums.sharing("participant", "concept_id")
    skill = _covariance(player - player_and_method) - _covariance(any_pair - method)
    skill_with_method = _covariance(on_two_concepts) - _covariance(method - concept)

    variances = pd.Series(
        {
            # Times two, since the difference between two methods holds the effect of each.
            "class_sd": 2 * (same_fit - only_method - ease),
            "ease_sd": ease,
            "concept_sd": same_concept - same_fit,
            "question_sd": same_question - same_concept,
            "player_sd": 2 * (skill_with_method - skill),
            "answer_sd": sums.mean_square - same_question - skill_with_method,
        }
    )
    return {str(name): float(value) for name, value in variances.dropna().clip(lower=0).items()}


class _PairSums:
    """Sums over the ordered pairs of answers that share some columns."""

    def __init__(self, answers: pd.DataFrame) -> None:
        self._answers = answers
        method_means = answers.groupby("method")["percent"].transform("mean")
        self._residuals = answers["percent"] - method_means
        self.mean_square = float((self._residuals**2).mean())

    def sharing(self, *columns: str) -> pd.Series:
        """The `sum` of the pairs' products of residuals, and their `count`."""
        keys = [self._answers[column] for column in columns if column in self._answers]
        if not keys:
            return self._residuals.agg(["sum", "count"]) ** 2
        return (self._residuals.groupby(keys, sort=False).agg(["sum", "count"]) ** 2).sum()


def _covariance(pairs: pd.Series) -> float:
    return float(pairs["sum"] / pairs["count"]) if pairs["count"] else float("nan")


def _pilot_df(name: str, variance: float, size: Size) -> float:
    """Satterthwaite's df of a variance that is measured on noisy means of a few units."""
    assumed = Spread()
    answer_noise = assumed.answer_sd**2 / size.answers
    question_noise = answer_noise + assumed.question_sd**2 / size.questions
    concept_noise = question_noise + assumed.concept_sd**2 / size.concepts
    units = {
        "class_sd": size.classes - 1,
        "ease_sd": size.classes - 1,
        "concept_sd": size.methods * (size.concepts - size.classes),
        "question_sd": size.methods * (size.questions - size.concepts),
        "player_sd": size.players - 1,
        "answer_sd": size.methods * max(size.answers - size.questions, size.players),
    }
    noise_of_a_unit = {
        "class_sd": 2 * size.classes * concept_noise,
        "ease_sd": size.classes * concept_noise,
        "concept_sd": size.concepts * question_noise,
        "question_sd": size.questions * answer_noise,
        "player_sd": 2 * size.players * answer_noise,
        "answer_sd": 0,
    }
    reliability = variance / (variance + noise_of_a_unit[name])
    return max(units[name], 0) * reliability**2


def _plan_like(size: Size, has_primary: bool) -> Plan:
    questions = round(size.answers * size.methods / size.players)
    questions = min(questions, assumptions.MAX_QUESTIONS)
    pool = max(round(size.questions * size.methods), questions)
    return Plan(
        classes=min(size.classes, assumptions.MAX_CLASSES),
        concepts=min(int(size.concepts), assumptions.MAX_CONCEPTS),
        pool=min(pool, assumptions.MAX_POOL),
        questions=questions,
        methods=size.methods,
        tests=size.methods - 1 if has_primary else 0,
    )
