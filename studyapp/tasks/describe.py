"""Describe: what do these patches of one concept have in common? No answer is right or wrong."""

import re
import unicodedata
from collections import deque
from random import Random

from studyapp.design.checks import Check, Evidence, judge
from studyapp.design.dealing import Kind, Rules
from studyapp.design.drawing import GroupFiller, shuffled_topics
from studyapp.design.material import Material, Needs
from studyapp.design.pool import DrawnQuestion, ShortageError
from studyapp.tasks.interface import TILE_NAMES, Layout, Sent, Task, file_names
from studyapp.tasks.scoring import Scoring
from studyapp.tasks.words import words_of

PICTURES = 8
NOTHING_IN_COMMON = ""  # the response; no description is empty
CHECK_NUMBER = "27"  # which an attention check asks for, the same in every language
# What simulated players say. None of it could be taken for a real description.
SIMULATED_WORDS = (
    *("alfa", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel", "india"),
    *("juliett", "kilo", "lima", "mike", "november", "oscar", "papa", "quebec", "romeo"),
    *("sierra", "tango", "uniform", "victor", "whiskey", "xray", "yankee", "zulu"),
)
SHARE_OF_WILD_GUESSES = 0.25  # among simulated players who see nothing


class Describe(Task):
    """A response is what the player typed, on one line."""

    name = "describe"
    title = "What do these pictures have in common?"
    activity = "type a word or two for what they have in common. What you type is recorded"
    layout = Layout(examples=0, group_size=PICTURES)
    questions_a_minute = 3.0
    most_letters = 60
    typed_columns = ("description", "words")
    needs = Needs(concepts=2, photos=PICTURES)  # agreement is set against that on two concepts
    worth_of_knowing = 1 - SHARE_OF_WILD_GUESSES
    scoring = Scoring(
        chance=None,
        scores=(0, 1),
        groups=1,
        concepts=1,
        most_ticks=0,
        rule="Empty, since no description is right or wrong",
        finding="saw something more often in {ahead}'s concepts than in {behind}'s",
        measure="Saw something",
        score_column="saw_something",
    )

    def draw(self, material: Material, rules: Rules) -> list[DrawnQuestion]:
        rng = Random(rules.seed)
        topics, filler = shuffled_topics(material, rng), GroupFiller(rules, rng, PICTURES)
        queues = {
            (method, topic): deque(rng.sample(concepts, len(concepts)))
            for method, by_topic in material.by_method.items()
            for topic, concepts in by_topic.items()
        }
        drawn = []
        for method, slot in rules.common_places + rules.pool_places:
            topic = topics[slot % len(topics)]
            queues[method, topic].rotate()
            groups = filler.fill(slot, [queues[method, topic][0]], key=None)
            if groups is None:
                raise ShortageError(method, topic)
            drawn.append(DrawnQuestion(method, slot, topic, [], groups))
        return drawn

    def parse(self, sent: Sent) -> str:
        typed = " ".join(sent.get("description", ()))
        text = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", typed).split())
        if bool(text) == ("nothing" in sent) or len(text) > self.most_letters:
            raise ValueError(
                f"Type up to {self.most_letters} characters, or tick “nothing in common”."
            )
        return text

    def score(self, response: str, right_position: int, kind: str = Kind.SCORED) -> float | None:
        if kind != Kind.CHECK:
            return None
        return float(re.findall(r"\d+", unicodedata.normalize("NFKC", response)) == [CHECK_NUMBER])

    def right_response(self, right_position: int) -> str:
        return CHECK_NUMBER

    def simulate(self, skill: float, right_position: int, concept: int, rng: Random) -> str:
        if rng.random() < skill:
            return SIMULATED_WORDS[concept % len(SIMULATED_WORDS)]
        if rng.random() < SHARE_OF_WILD_GUESSES:
            return rng.choice(SIMULATED_WORDS)
        return NOTHING_IN_COMMON

    def audit(self, evidence: Evidence) -> list[Check]:
        concepts_of: dict[str, set[str]] = {}
        for question in evidence.questions:
            if question.is_in_pool:
                bundle = evidence.bundle_of[question.concept]
                concepts_of.setdefault(bundle, set()).add(question.concept)
        lonely = sorted(bundle for bundle, concepts in concepts_of.items() if len(concepts) < 2)
        notes = []
        if lonely:
            notes.append(
                f"The pool shows only one concept of {len(lonely)} bundles, such as {lonely[0]}, "
                "so they give no agreement. A larger pool would mend that."
            )
        kept = (
            "Agreement on one concept is set against that on two concepts of one bundle, so naming "
            "the class earns nothing."
        )
        return [judge("Recognising the object", [], kept, notes)]

    def question_columns(self) -> dict[str, str]:
        return {"concept_images": f"The images that were shown: {TILE_NAMES}"}

    def export_question(self, question: DrawnQuestion) -> list[str]:
        return [file_names(question.tiles)]

    def answer_columns(self) -> dict[str, str]:
        return {
            "description": "What the player typed. Empty: they ticked “nothing in common”.",
            "words": "Its words in lower case, without punctuation, as the analysis compares them.",
            "saw_something": "Whether the player gave a description.",
        }

    def export_answer(self, response: str, right_position: int) -> tuple[object, ...]:
        return response, words_of(response), response != NOTHING_IN_COMMON
