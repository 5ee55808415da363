"""The columns of the exported tables, in order, and what each means."""

SHARED = {
    "participant": "The player's number in this study. Simulated players' begin with sim.",
    "expert": "Whether the player claimed expertise in machine learning. Empty: not said.",
    "finished": "Whether the player answered every question.",
    "failed_checks": "Whether the player failed more attention checks than the study forgives.",
    "simulated": "Whether the study's players are simulated rather than people.",
    "sample": "Whether the concepts come from the demo's sample photos.",
    "device": "phone, tablet or desktop, by the browser's screen and pointer.",
    "question": "The question's name in this study.",
    "method": "The method whose concepts the question shows.",
    "concept": "The question's right concept, as method/model/layer/class/name.",
    "class": "The class that the concepts were extracted from.",
    "model": "The network that the concepts explain.",
    "layer": "Its layer.",
}
OF_A_PLAYER = (
    "participant",
    "expert",
    "finished",
    "failed_checks",
    "device",
    "simulated",
    "sample",
)
OF_A_QUESTION = ("method", "concept", "question", "class", "model", "layer")


def _columns(*shared: str, **meanings: str) -> dict[str, str]:
    return {name: SHARED[name] for name in shared} | meanings


ANSWERS = _columns(
    *OF_A_PLAYER,
    *OF_A_QUESTION,
    group_1="The concept that was shown as group 1, at the top.",
    group_2="The concept that was shown as group 2.",
    group_3="The concept that was shown as group 3.",
    analysed="Whether the player is in the analysis, after all exclusions.",
    trial="The question's place among this player's scored questions, from 1.",
    right_group="The position of the right group: 1, 2 or 3.",
    ticked="The group or groups that the player ticked, such as 2 or 1+3.",
    score="1 for the right group alone, 0.5 for two groups with the right one, else 0.",
    response_ms="Milliseconds from when all pictures were shown to the answer, by the browser.",
    answered_at="When the server stored the answer, in UTC.",
)
PARTICIPANTS = _columns(
    *OF_A_PLAYER,
    exclusion="Why the player is not analysed: unfinished, attention checks or below chance.",
    answers="The number of scored questions answered.",
    points="The sum of their scores.",
    checks_missed="The number of attention checks that the player got wrong.",
    age="In years, if given.",
    gender="woman, man or other, if given.",
    nationality="As typed, if given.",
    consent_version="The version of the consent text that the player agreed to.",
    consented_at="When, in UTC.",
    finished_at="When the last answer was stored, in UTC.",
)
QUESTIONS = _columns(
    "simulated",
    "sample",
    *OF_A_QUESTION,
    distractor_1="The first wrong concept.",
    distractor_2="The second wrong concept.",
    example_image="The example's image: NAME stands for tiles/NAME.jpg in the data folder.",
    concept_images="The five images of the right group.",
    distractor_1_images="The five images of the first wrong group.",
    distractor_2_images="The five images of the second wrong group.",
    shapes_score="The expected score of a player that sees only aspect ratios. Not a human result.",
    machine_score="The machine player's score, where there are embeddings. Not a human result.",
)
TABLES = {"answers": ANSWERS, "participants": PARTICIPANTS, "questions": QUESTIONS}


def entries() -> list[tuple[str, str, str]]:
    """Each table's name, with each of its columns and that column's meaning."""
    return [
        (table, column, meaning)
        for table, meanings in TABLES.items()
        for column, meaning in meanings.items()
    ]
