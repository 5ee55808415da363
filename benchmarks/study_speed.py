"""Each study command as a whole process, and each page, at 216, 2,160 and 21,600 players.

python benchmarks/study_speed.py BUNDLES [PLAYERS ...] [--task TASK] [--groups N]
    [--methods NAME ...]

With Rscript and lmerTest installed, it also times R's mixed model on 2,160 players.
"""

import argparse
import asyncio
import re
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from driver import Browser
from launch import serving
from measuring import CONCEPTMATCH, conceptmatch, measure, new_site, study_parser, task_options

from studyapp.analysis.reading import read_answers
from studyapp.analysis.report import analyse
from studyapp.analysis.verdict import side_of, verdict

MIXED_MODEL = """
suppressMessages(library(lmerTest)); answers <- read.csv(commandArgs(TRUE))
answers$is_abc <- (answers$method == "abc") - 0.5
model <- 100 * score ~ is_abc + (1 + is_abc || participant) + (1 | concept) + (1 | question)
model <- update(model, ~ . + (1 + is_abc || class))
cat(system.time(summary(lmer(model, answers)))[["elapsed"]])
"""


def best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def run(command: str) -> None:
    print(f"{re.sub(r'/[^ ]*/', '', command)}: {conceptmatch(*command.split())}", flush=True)


def in_memory(file: Path, with_r: bool) -> None:
    answers, context = read_answers(file)

    def both_intervals() -> None:
        needed = answers[["participant", "class", "concept_id", "percent"]]
        first, second, *_ = (rows for _, rows in needed.groupby(answers["method"]))
        verdict(side_of(first), side_of(second))

    ours = best_seconds(both_intervals)
    whole = best_seconds(lambda: analyse(answers, context))
    print(f"  in memory: analysis {whole:.3f} s, verdict {ours:.4f} s")
    if with_r:
        theirs = float(
            measure("Rscript", "-e", MIXED_MODEL.strip().replace("\n", ";"), file).output
        )
        print(f"  R's mixed model: {theirs:.1f} s, {theirs / ours:.0f} times the verdict's time")


async def pages(port: int, password: str, paths: Sequence[str]) -> None:
    async with Browser(port) as browser:
        await browser.sign_in("reader", password)
        for path in paths:
            times = []
            for _ in range(2):
                start = time.perf_counter()
                await browser.send(path)
                times.append(time.perf_counter() - start)
            print(f"GET {path}: {times[0]:.3f} s, again {times[1]:.3f} s", flush=True)


def main(options: argparse.Namespace) -> None:
    design = " ".join([*task_options(options), "--methods", *options.methods])
    is_the_papers_game = design == "--task matching --methods abc craft"
    with new_site(options.bundles) as folder:
        run(f"create_study usual {design}")
        run(f"create_study large {design} --pool {2000 - 2000 % len(options.methods)}")
        run("publish_study large")
        paths = [
            "/",
            "/concepts/",
            "/concepts/1/",
            "/new-study/",
            "/studies/usual/audit/",
            "/planner/",
        ]
        for players in options.players:
            slug, out = f"r{players}", folder / str(players)
            conceptmatch("create_study", slug, "--rehearsal", *design.split())
            run(f"simulate {slug} --participants {players}")
            run(f"analyze {slug}")
            run(f"export {slug} --out {out} --only answers.csv")
            run(f"analyze --csv {out}/answers.csv")
            with_r = is_the_papers_game and players == 2160 and bool(shutil.which("Rscript"))
            in_memory(out / "answers.csv", with_r)
            if players <= 2160:
                run(f"export {slug} --out {out}")
            paths += [f"/studies/{slug}/", f"/studies/{slug}/players/"]
            paths += [f"/results/{slug}/", f"/results/{slug}/answers.csv"]
        run(f"backup {folder}/backup.zip")
        [password] = re.findall(r"Password: (\S+)", conceptmatch("add_researcher", "reader").output)
        with serving(CONCEPTMATCH, "serve", "--port", "{port}") as (port, _):
            asyncio.run(pages(port, password, paths))


if __name__ == "__main__":
    parser = study_parser(__doc__)
    parser.add_argument("players", nargs="*", type=int, default=[216, 2160, 21600])
    parser.add_argument("--methods", nargs="+", default=["abc", "craft"])
    main(parser.parse_args())
