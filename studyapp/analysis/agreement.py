"""Descriptions: how much more two players' words agree on one concept than on two of one bundle.

Two descriptions agree by the cosine between their sets of letter trigrams, in percent. That needs
no dictionary of any language, and forgives plurals, compounds and slips of the finger.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from studyapp.analysis.answers import CONCEPT_KEY, present
from studyapp.analysis.comparisons import Comparison, paired, welch, with_holm
from studyapp.analysis.headline import Result, from_reference
from studyapp.analysis.table import Pair
from studyapp.tasks.words import words_of

COMMONEST = 5  # words of a concept
NO_TEST = "No test: it needs concepts that two players described, and agreement that varies."


@dataclass(frozen=True)
class Agreement:
    by_concept: pd.DataFrame  # within, between, their difference as `agreement`, and `words`
    results: dict[str, Result]  # by method
    tests: dict[Pair, Comparison]


def agreement_of(answers: pd.DataFrame, methods: Sequence[str], pairs: list[Pair]) -> Agreement:
    concepts = _by_concept(answers)
    known = concepts.dropna(subset="agreement")
    of_concepts = {method: known["agreement"][known["method"] == method] for method in methods}
    of_classes = {
        method: sample.groupby(known["class"] if "class" in known else known["method"]).mean()
        for method, sample in of_concepts.items()
    }

    def between_methods(first: str, second: str) -> Comparison:
        shared = of_classes[first].align(of_classes[second], join="inner")
        if len(shared[0]) > 1:
            return _with_reason(paired(*shared))
        return _with_reason(welch(of_concepts[first], of_concepts[second]))

    tests = with_holm({pair: between_methods(*pair) for pair in pairs})
    differences, results = from_reference(tests), {}
    for method in methods:
        sample = of_classes[method] if len(of_classes[method]) > 1 else of_concepts[method]
        test = _with_reason(paired(sample, 0 * sample))
        bounds = test.ci and (max(test.ci[0], -100), min(test.ci[1], 100))
        results[method] = Result(test.mean[0], bounds, test, differences.get(method))
    return Agreement(concepts, results, tests)


def _with_reason(test: Comparison) -> Comparison:
    return replace(test, note=NO_TEST) if test.note else test


def _by_concept(answers: pd.DataFrame) -> pd.DataFrame:
    labels = present(answers, CONCEPT_KEY)
    concepts = answers.groupby("concept_id").agg(
        **{label: (label, "first") for label in labels},
        n=("percent", "size"),
        mean=("percent", "mean"),
    )
    # A label is its bundle's and then a name, and one condition may have two bundles of a class.
    bundles = answers["concept"].map(lambda label: label.rpartition("/")[0])
    keys = [*(answers[label] for label in labels[:-1]), bundles]
    answers = answers.assign(bundle_id=answers.groupby(keys).ngroup())
    words = answers["description"].map(words_of, na_action="ignore").astype(object).fillna("")
    described, words = answers[words != ""], words[words != ""]
    concepts["within"] = concepts["between"] = np.nan
    if not described.empty:
        within, in_bundle = _sums_over_others(described, _trigram_vectors(words))
        # A concept whose answers have no partner gets 0 / 0.
        concepts["within"] = 100 * within["cosine"] / within["pairs"]
        between = in_bundle - within
        concepts["between"] = 100 * between["cosine"] / between["pairs"].where(between["pairs"] > 0)
    concepts["agreement"] = concepts["within"] - concepts["between"]
    commonest = _commonest_words(described, words)
    concepts["words"] = concepts.index.to_series().map(lambda concept: commonest.get(concept, {}))
    return concepts.reset_index(drop=True)


def _trigram_vectors(words: pd.Series) -> sparse.csr_array:
    """Unit vectors, one a row."""
    # By hand, since loading scikit-learn's vectoriser takes longer than the whole analysis.
    codes, distinct = words.factorize()
    trigrams = pd.Series(map(_trigrams, distinct)).explode()
    rows, columns = trigrams.index.to_numpy(), trigrams.factorize()[0]
    entries = 1 / np.sqrt(np.bincount(rows)[rows])
    return sparse.csr_array((entries, (rows, columns)))[codes]


def _trigrams(words: str) -> list[str]:
    padded = [f" {word} " for word in words.split()]
    return sorted({word[start : start + 3] for word in padded for start in range(len(word) - 2)})


def _sums_over_others(
    answers: pd.DataFrame, vectors: sparse.csr_array
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By concept: its answers' `pairs` with other players' answers, and the sum of their `cosine`.

    First with those on the same concept, then with those anywhere in its bundle. The sum over
    pairs is the product of two sums, so the time grows with the answers and not with the pairs.
    """
    concept = answers["concept_id"].to_numpy()
    ones = sparse.csr_array(np.ones((len(answers), 1)))
    with_counts = sparse.csr_array(sparse.hstack([vectors, ones]))

    def products(own: list[str], partners: list[str]) -> pd.DataFrame:
        """Of each group's sum with that of the group that holds it, added up by concept."""
        own_group, partner_group = (
            answers.groupby(by).ngroup().to_numpy() for by in (own, partners)
        )
        _, first = np.unique(own_group, return_index=True)
        terms = (
            _sums(with_counts, own_group) * _sums(with_counts, partner_group)[partner_group[first]]
        )
        sums = {"cosine": terms[:, :-1].sum(axis=1), "pairs": terms[:, -1:].sum(axis=1)}
        return pd.DataFrame(sums).groupby(concept[first]).sum()

    def by_others(level: str) -> pd.DataFrame:
        by_anyone = products(["concept_id"], [level])
        return by_anyone - products(["concept_id", "participant"], [level, "participant"])

    within = by_others("concept_id")
    return within.where(within["pairs"] > 0, 0), by_others("bundle_id")


def _sums(rows: sparse.csr_array, groups: NDArray[np.integer]) -> sparse.csr_array:
    membership = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    return sparse.csr_array(membership @ rows)


def _commonest_words(answers: pd.DataFrame, words: pd.Series) -> dict[int, dict[str, int]]:
    """By concept, each with the number of players who used it."""
    uses = {
        (concept, player, word)
        for concept, player, text in zip(
            answers["concept_id"].tolist(),
            answers["participant"].tolist(),
            words.tolist(),
            strict=True,
        )
        for word in text.split()
    }
    counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for concept, _, word in uses:
        counts[concept][word] += 1
    return {
        concept: dict(sorted(of_concept.items(), key=lambda use: (-use[1], use[0]))[:COMMONEST])
        for concept, of_concept in counts.items()
    }
