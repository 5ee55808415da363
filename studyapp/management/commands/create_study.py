from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import msgspec

from studyapp.design.conditions import COMPARISONS, parse_condition
from studyapp.design.design_file import Design, design_from, read_design
from studyapp.errors import StudyError
from studyapp.management.base import StudyCommand
from studyapp.management.drafts import describe_draft
from studyapp.models.studies import DEMOGRAPHICS
from studyapp.services.accounts import get_account
from studyapp.services.design_files import create_study
from studyapp.tasks.registry import TASKS

TEXTS = {
    "consent": "your information sheet",
    "instructions": "in place of the task's own",
    "debrief": "shown after the game",
}
NUMBERS = {
    "groups": "in matching, from 2 to 5 (3)",
    "top-concepts": "only each bundle's most important concepts (all)",
    "questions": "a game (40, or the nearest that the conditions can share)",
    "pool": "questions in all (200, or what the material allows)",
    "seed": "(0)",
    "practice": "questions for each condition (1)",
    "attention-checks": "(0)",
    "checks-forgiven": "before a player is excluded (0)",
    "minimum-age": "of players (18)",
    "target": "number of players (no limit)",
}
SWITCHES = {
    "keep-below-chance": "analyse players who score under chance too",
    "square-crops": "show each patch's centre square",
    "confidence": "ask after each answer how sure the player is",
    "hide-score": "do not tell players their score",
}
# The keys of a design file that make no sense beside an option.
OVERRIDES_TOO = {"task": ["groups"], "compare": ["conditions"], "conditions": ["compare"]}


class Command(StudyCommand):
    help = "Draw a pool of questions from the imported concepts, as a draft study."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("slug", metavar="SLUG", help="its name in links")
        add(
            "--design",
            type=Path,
            metavar="FILE.toml",
            help="these options and more; they override it",
        )
        add("--task", choices=TASKS, help="(matching)")
        add("--compare", choices=COMPARISONS, help="what the conditions differ in (methods)")
        add("--methods", nargs="+", metavar="NAME", help="(abc craft; for another --compare, all)")
        for name in ("models", "layers", "classes"):
            add(f"--{name}", nargs="+", metavar="NAME", help="only these (all)")
        add(
            "--conditions",
            nargs="+",
            action="extend",
            type=parse_condition,
            metavar="[NAME=]METHOD[/MODEL[/LAYER]]",
            help="choose each condition's bundles, in place of --compare",
        )
        add("--primary", metavar="CONDITION", help="test it against each other one (all pairs)")
        for name, text in NUMBERS.items():
            add(f"--{name}", type=int, metavar="N", help=text)
        for name, text in SWITCHES.items():
            add(f"--{name}", action="store_true", default=None, help=text)
        add("--demographics", nargs="*", choices=DEMOGRAPHICS, help="what to ask (all)")
        add("--expert-question", metavar="TEXT", help="in place of that on machine learning")
        add("--language", metavar="CODE", help="of the players' pages (en)")
        add("--title", help="shown to players")
        for name, text in TEXTS.items():
            add(f"--{name}", type=Path, metavar="FILE", help=f"{text}; Markdown in UTF-8")
        add("--consent-items", nargs="+", metavar="TEXT", help="that players must each tick")
        add("--members", nargs="+", default=(), metavar="NAME", help="(the administrators)")
        add("--rehearsal", action="store_true", help="for simulated players")

    def handle(self, *args: Any, **options: Any) -> None:
        members = list(map(get_account, options["members"]))
        study = create_study(options["slug"], _design(options), options["rehearsal"])
        study.members.set(members)
        for note in [*study.removals, *study.left_out]:
            self.stderr.write(note)
        self.stdout.write(describe_draft(study))


def _design(options: dict[str, Any]) -> Design:
    file = options["design"]
    written = msgspec.to_builtins(read_design(file, str(file))) if file else {}
    options = options | {name: _read_text(options[name]) for name in TEXTS}
    given = {key: options[key] for key in Design.__struct_fields__ if options.get(key) is not None}
    for option, keys in OVERRIDES_TOO.items():
        if option in given and given[option] != written.get(option):
            written = {key: value for key, value in written.items() if key not in keys}
    return design_from(written | given)


def _read_text(path: Path | None) -> str | None:
    try:
        return None if path is None else path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise StudyError(f"{path} is not plain UTF-8 text.") from error
