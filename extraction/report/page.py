"""report.html, which holds all that it shows, with results.json and the figures beside it."""

import base64
import io
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import cycle
from pathlib import Path
from statistics import fmean
from typing import Any

import jinja2
import msgspec
from matplotlib.figure import Figure
from PIL import Image

from extraction.bundle import write_whole
from extraction.progress import track
from extraction.reopening import Saved
from extraction.report import charts, folder, sheets
from extraction.report.style import COLOURS, MEASURES, render, styled
from extraction.results import BundleResult, ClassResult, Results, verdict
from extraction.settings import Abc

Value = Callable[[BundleResult], float | None]
OVERVIEW: dict[str, tuple[Value, str, float | None]] = {
    "concepts": (lambda one: len(one.concepts), "Concepts", None),
    "coherence": (lambda one: one.mean_coherence, "Mean concept coherence", 1),
    "faith": (lambda one: one.held_out.fitted.faith if one.held_out else None, "Faith", 1),
    "machine-player": (lambda one: one.machine_player_percent, "Machine player (%)", 100),
}


@styled()
def write_report(results: Results, open_bundle: Callable[[str], Saved], out: Path) -> Path:
    folder.remove_report(out)
    write_whole(out / folder.RESULTS, msgspec.json.format(msgspec.json.encode(results), indent=1))
    labels = sorted({one.label for result in results.classes for one in result.bundles})
    drawer = _Drawer(dict(zip(labels, cycle(COLOURS), strict=False)), open_bundle)
    classes = track(results.classes, "drawing", len(results.classes), unit="class")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("extraction.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["number"] = lambda value, form: "–" if value is None else format(value, form)
    page = templates.get_template("report.html").render(
        results=results,
        colours=drawer.colours,
        measures=MEASURES,
        verdict=verdict,
        methods=_summary(results),
        overview={
            title: drawer.chart(name, charts.by_class(results.classes, drawer.colours, *spec))
            for name, spec in OVERVIEW.items()
            for title in [spec[1]]
            if any(spec[0](one) is not None for own in results.classes for one in own.bundles)
        },
        sections=[drawer.section(result) for result in classes],
    )
    folder.write_figures(out, drawer.files)
    write_whole(out / folder.PAGE, page.encode())
    return out / folder.PAGE


def _summary(results: Results) -> list[dict[str, Any]]:
    """Each method's means over its bundles."""
    by_label = defaultdict(list)
    for result in results.classes:
        for one in result.bundles:
            by_label[one.label].append(one)
    return [
        {
            "label": label,
            "bundles": len(own),
            "verdicts": Counter(verdict(one.deletion.advantage) for one in own),
            "top_verdicts": Counter(verdict(one.deletion.top_advantage) for one in own),
            "first_change": _mean(one.deletion.cumulative[1].change.mean for one in own),
            **{name: _mean(map(spec[0], own)) for name, spec in OVERVIEW.items()},
        }
        for label, own in sorted(by_label.items())
    ]


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


class _Drawer:
    def __init__(self, colours: dict[str, str], open_bundle: Callable[[str], Saved]):
        self.colours = colours
        self.files: dict[str, bytes] = {}
        self._open_bundle = open_bundle
        self._slugs: Counter[str] = Counter()

    def section(self, result: ClassResult) -> dict[str, Any]:
        slug = self._slug(f"{result.model}-{result.class_name}")
        return {
            "result": result,
            "slug": slug,
            "cumulative": self.chart(
                f"{slug}-deletion", charts.deletion(result, self.colours, cumulative=True)
            ),
            "single": self.chart(
                f"{slug}-deletion-single", charts.deletion(result, self.colours, cumulative=False)
            ),
            "bundles": [
                self._bundle(one, self._slug(f"{slug}-{one.method}")) for one in result.bundles
            ],
        }

    def chart(self, name: str, figure: Figure) -> dict[str, str]:
        """Writes it as SVG and PDF, and returns what the page needs to show it."""
        files = {kind: render(figure, kind) for kind in ("svg", "pdf")}
        for kind, content in files.items():
            self.files[f"{name}.{kind}"] = content
        return {"name": name, "data": _data_url("svg+xml", files["svg"])}

    def _bundle(self, result: BundleResult, slug: str) -> dict[str, Any]:
        saved, colour = self._open_bundle(result.bundle), self.colours[result.label]
        rows = sheets.rows_of(saved, result)
        self.files[f"{slug}-concepts.pdf"] = render(sheets.sheet(rows), "pdf")
        abc = saved.method if isinstance(saved.method, Abc) else None
        figures = {
            "importance": charts.importance(result, colour),
            "coherence": charts.coherence(rows, colour, abc.min_coherence if abc else None),
            "similarity": charts.similarity(result.similarity, abc.merge_above if abc else None),
        }
        if result.mean_coherence is None:
            del figures["coherence"]
        return {
            "result": result,
            "slug": slug,
            "abc": abc,
            "has_prototypes": bool(saved.bundle.concepts[0].prototypes),
            "rows": [(row, _halves(row.strip)) for row in rows],
            "charts": {name: self.chart(f"{slug}-{name}", one) for name, one in figures.items()},
        }

    def _slug(self, text: str) -> str:
        slug = re.sub(r"[^\w]+", "-", text.casefold()).strip("-")[-70:]
        self._slugs[slug] += 1
        return slug + f".{self._slugs[slug]}" * (self._slugs[slug] > 1)


def _halves(strip: Image.Image) -> list[str]:
    """Two images, so that a row can wrap on a narrow screen."""
    urls = []
    for left in (0, strip.width // 2):
        buffer = io.BytesIO()
        half = strip.crop((left, 0, left + strip.width // 2, strip.height))
        half.save(buffer, "JPEG", quality=82)
        urls.append(_data_url("jpeg", buffer.getvalue()))
    return urls


def _data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
