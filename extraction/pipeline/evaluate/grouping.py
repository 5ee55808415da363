"""Which bundles share a network, and so are measured together."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from extraction.pipeline.stored.contents import RecordedRun, StoredBundle


@dataclass(frozen=True)
class BundleSummary:
    """Enough to group a bundle without keeping its files in memory."""

    model: str
    layer: str
    class_name: str
    run: RecordedRun

    @classmethod
    def of(cls, stored: StoredBundle) -> BundleSummary:
        manifest = stored.manifest
        return cls(manifest.model, manifest.layer, manifest.class_name, stored.run)


@dataclass(frozen=True, eq=False)
class NetworkGroup:
    opener: Path | None  # the bundle whose record opens the network; None for plain folders
    folders_by_class: dict[str, list[Path]] = field(default_factory=dict)


def group_by_network(bundles: Mapping[Path, BundleSummary]) -> list[NetworkGroup]:
    """A bundle that gives no checksum of its weights joins the others of its model's name."""
    by_weights: dict[object, NetworkGroup] = {}
    by_name: dict[object, NetworkGroup] = {}
    group_of = {}
    for folder in sorted(bundles, key=lambda folder: _precedence(bundles[folder].run)):
        summary, run = bundles[folder], bundles[folder].run
        name = summary.model, summary.layer
        group = NetworkGroup(folder)
        if run.weights_sha256:
            group = by_weights.setdefault((name, run.weights_sha256, run.input), group)
            by_name.setdefault(name, group)
        else:
            group = by_name.setdefault(name, group)
        group_of[folder] = group
    for folder, summary in bundles.items():
        group_of[folder].folders_by_class.setdefault(summary.class_name, []).append(folder)
    return list(dict.fromkeys(group_of[folder] for folder in bundles))


def _precedence(run: RecordedRun) -> tuple[bool, bool]:
    """Lowest for the best opener: a bundle that gives a checksum, and was made in float32."""
    return not run.weights_sha256, run.precision != "float32"
