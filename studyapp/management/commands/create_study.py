from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from studyapp.errors import StudyError
from studyapp.management.base import StudyCommand
from studyapp.models import Study
from studyapp.models.studies import DEFAULT_METHODS, DEMOGRAPHICS, DESIGN_FIELDS
from studyapp.services.accounts import get_account
from studyapp.services.designing import draw_study
from studyapp.services.library import choose_concept_sets


class Command(StudyCommand):
    help = "Draw a pool of questions from the imported concepts, as a draft study."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("slug", metavar="SLUG", help="its name in links")
        add("--methods", nargs="+", type=str.lower, default=[*DEFAULT_METHODS], help="(abc craft)")
        add("--classes", nargs="+", default=(), metavar="NAME", help="only these (all)")
        add("--models", nargs="+", default=(), metavar="NAME", help="only these (all)")
        for option, field, text in (
            ("questions", "questions_per_game", "a game (40)"),
            ("pool", "wanted_pool", "questions in all (200, or what the material allows)"),
            ("seed", "seed", "(0)"),
            ("practice", "practice", "questions for each method (1)"),
            ("attention-checks", "attention_checks", "(0)"),
            ("checks-forgiven", "checks_forgiven", "before a player is excluded (0)"),
            ("minimum-age", "minimum_age", "of players (18)"),
            ("target", "target_players", "number of players (no limit)"),
        ):
            add(f"--{option}", dest=field, type=int, metavar="N", help=text)
        add("--keep-below-chance", dest="excludes_below_chance", action="store_false")
        add("--square-crops", action="store_true", help="show each patch's centre square")
        add("--demographics", nargs="*", choices=DEMOGRAPHICS, help="what to ask (all)")
        add("--language", metavar="CODE", help="of the players' pages (en)")
        add("--title", help="shown to players")
        add("--consent", type=Path, metavar="FILE", help="your consent text, plain UTF-8")
        add("--debrief", type=Path, metavar="FILE", help="shown after the game")
        add("--members", nargs="+", default=(), metavar="NAME", help="(the administrators)")
        add("--rehearsal", dest="is_rehearsal", action="store_true", help="for simulated players")

    def handle(self, *args: Any, **options: Any) -> None:
        options |= {f"{name}_text": _read_text(options[name]) for name in ("consent", "debrief")}
        given = {name: options[name] for name in DESIGN_FIELDS if options.get(name) is not None}
        members = list(map(get_account, options["members"]))
        study = draw_study(
            Study(**given), choose_concept_sets(options["classes"], options["models"])
        )
        study.members.set(members)
        for note in [*study.removals, *study.left_out]:
            self.stderr.write(note)
        self.stdout.write(
            f"Created {study.slug}: {study.questions_per_game} questions a game from a pool of "
            f"{study.pool_size}, shared equally by {' and '.join(study.methods)}"
            f"{', on sample material' if study.is_sample else ''}."
        )
        for topic, ranks in study.patch_ranks.items():
            self.stdout.write(f"  {topic}: each concept's best {ranks} patches")
        if study.is_rehearsal:
            self.stdout.write(f"Next: conceptmatch simulate {study.slug} --participants 216")
        else:
            self.stdout.write(f"Next: conceptmatch publish_study {study.slug}")


def _read_text(path: Path | None) -> str | None:
    try:
        return None if path is None else path.read_text(encoding="utf-8-sig").strip()
    except UnicodeDecodeError as error:
        raise StudyError(f"{path} is not plain UTF-8 text.") from error
