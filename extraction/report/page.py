"""report.html, which holds all that it shows, with results.json and the figures beside it."""

import base64
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import jinja2
import msgspec
from matplotlib.figure import Figure

from extraction.bundle import write_whole
from extraction.metrics.results import BundleResult, ClassResult, Results, verdict
from extraction.progress import track
from extraction.report import charts, deletion_charts, folder, leaderboard
from extraction.report.overview import QUANTITIES, summarise_methods
from extraction.report.sheets import Sheet
from extraction.report.style import render, styled
from extraction.shared.measures import MEASURES
from extraction.shared.plot_style import colours_of

MAX_SLUG_LENGTH = 70


@dataclass(frozen=True)
class BundleDetails:
    """What the report shows of a bundle besides its results."""

    sheet: Sheet
    min_coherence: float | None
    merge_above: float | None


@dataclass(frozen=True)
class Chart:
    name: str  # of its files
    svg: bytes


@dataclass(frozen=True)
class BundleSection:
    result: BundleResult
    details: BundleDetails
    slug: str
    importance: Chart | None
    coherence: Chart | None
    similarity: Chart | None


@dataclass(frozen=True)
class ClassSection:
    result: ClassResult
    slug: str
    deletion: dict[str, Chart]  # empty where nothing was deleted
    bundles: list[BundleSection]


@styled()
def write_report(results: Results, details: Mapping[str, BundleDetails], out: Path) -> Path:
    """`details` is keyed by each result's `bundle`."""
    folder.remove_report(out)
    write_whole(out / folder.RESULTS, msgspec.json.format(msgspec.json.encode(results), indent=1))
    board = leaderboard.leaderboard_of(results)
    write_whole(out / f"{folder.LEADERBOARD}.csv", leaderboard.as_csv(board))
    write_whole(out / f"{folder.LEADERBOARD}.tex", leaderboard.as_latex(board))
    figures = _Figures(results, details)
    classes = track(results.classes, "drawing", len(results.classes), unit="class")
    page = _template(figures.colours).render(
        results=results,
        board=board,
        columns=leaderboard.COLUMNS,
        methods=summarise_methods(results),
        overview_charts=figures.draw_overview(),
        sections=[figures.draw_class(result) for result in classes],
    )
    folder.write_figures(out, figures.files)
    write_whole(out / folder.PAGE, page.encode())
    return out / folder.PAGE


class _Figures:
    """Draws the charts for the page, and collects their files."""

    def __init__(self, results: Results, details: Mapping[str, BundleDetails]) -> None:
        labels = sorted({result.label for result in results.bundles})
        self.colours = colours_of(labels)
        self.files: dict[str, bytes] = {}
        self._results = results
        self._details = details
        self._slug_uses: Counter[str] = Counter()

    def draw_overview(self) -> dict[str, Chart]:
        """By title, for the quantities that some bundle has."""
        drawn = {}
        for quantity in QUANTITIES:
            if any(quantity.of(result) is not None for result in self._results.bundles):
                figure = charts.by_class(self._results.classes, self.colours, quantity)
                drawn[quantity.title] = self._add(quantity.name, figure)
        return drawn

    def draw_class(self, result: ClassResult) -> ClassSection:
        slug = self._new_slug(f"{result.model}-{result.class_name}")
        deletion = {}
        if any(bundle.deletion for bundle in result.bundles):
            drawings = {
                "deletion": deletion_charts.cumulative,
                "deletion-area": deletion_charts.by_area,
                "deletion-single": deletion_charts.one_at_a_time,
            }
            for name, draw in drawings.items():
                deletion[name] = self._add(f"{slug}-{name}", draw(result, self.colours))
        return ClassSection(
            result=result,
            slug=slug,
            deletion=deletion,
            bundles=[self._draw_bundle(bundle, slug) for bundle in result.bundles],
        )

    def _draw_bundle(self, result: BundleResult, class_slug: str) -> BundleSection:
        slug = self._new_slug(f"{class_slug}-{result.method}")
        details, colour = self._details[result.bundle], self.colours[result.label]
        self.files[f"{slug}-concepts.pdf"] = details.sheet.pdf
        coherence = importance = similarity = None
        if result.measure:
            importance = self._add(
                f"{slug}-importance", charts.importance(result, result.measure, colour)
            )
        if result.mean_coherence is not None:
            figure = charts.coherence(details.sheet.rows, colour, details.min_coherence)
            coherence = self._add(f"{slug}-coherence", figure)
        if result.similarity:
            figure = charts.similarity(result.similarity, details.merge_above)
            similarity = self._add(f"{slug}-similarity", figure)
        return BundleSection(
            result=result,
            details=details,
            slug=slug,
            importance=importance,
            coherence=coherence,
            similarity=similarity,
        )

    def _add(self, name: str, figure: Figure) -> Chart:
        svg = render(figure, "svg")
        self.files[f"{name}.svg"] = svg
        self.files[f"{name}.pdf"] = render(figure, "pdf")
        return Chart(name, svg)

    def _new_slug(self, text: str) -> str:
        """For a file's name and an anchor. A slug that is taken gets a number."""
        slug = re.sub(r"\W+", "-", text.casefold()).strip("-")[-MAX_SLUG_LENGTH:]
        self._slug_uses[slug] += 1
        uses = self._slug_uses[slug]
        return slug if uses == 1 else f"{slug}.{uses}"


def _template(colours: Mapping[str, str]) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("extraction.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=_number, data_url=_data_url)
    environment.globals.update(colours=colours, measures=MEASURES, verdict=verdict, zip=zip)
    return environment.get_template("report.html")


def _number(value: float | None, form: str) -> str:
    return "–" if value is None else format(value, form)


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
