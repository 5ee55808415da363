"""The network that a bundle was made with."""

from dataclasses import replace

from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.models.labels import Labels
from extraction.models.layer_choice import cut_network
from extraction.models.loading import load_network
from extraction.models.sources import is_published
from extraction.pipeline.stored.contents import StoredBundle
from extraction.settings import Hardware, Model

REMEDY = "Give the --model and --weights that `extract` had."


def published_model(stored: StoredBundle) -> Model | None:
    """Only a name that timm or torchvision lists: a bundle must not be able to name code to run."""
    name = stored.run.weights or stored.manifest.model
    return Model(name) if is_published(name) else None


def open_engine(stored: StoredBundle, given: Model | None, hardware: Hardware) -> Engine:
    """On the given model, or without one on the published model that the bundle names."""
    manifest, run = stored.manifest, stored.run
    model = given or published_model(stored)
    if model is None:
        raise ExtractionError(
            f"This bundle was made with a model of your own, {manifest.model}. {REMEDY}"
        )
    if model.layer not in (None, manifest.layer):
        raise ExtractionError(f"The bundle's layer is {manifest.layer}, not {model.layer}.")
    network = load_network(
        replace(
            model,
            input_size=run.input.side or model.input_size,
            mean=run.input.mean or model.mean,
            std=run.input.std or model.std,
            encoder=model.encoder or run.encoder,
        )
    )
    if run.weights_sha256 not in (None, network.weights_checksum):
        raise ExtractionError(
            f"{network.name} has other weights than the bundle's {manifest.model}. {REMEDY}"
        )
    if hardware.precision == "auto" and run.precision == "float32":
        hardware = replace(hardware, precision="float32")
    return Engine(cut_network(network, manifest.layer), hardware)


def class_index_of(stored: StoredBundle, labels: Labels) -> int | None:
    manifest = stored.manifest
    if manifest.class_index is None or not labels.names:
        return labels.index_of(manifest.class_name)
    if manifest.class_index >= len(labels.names):
        raise ExtractionError(f"The network has no class {manifest.class_index}.")
    return manifest.class_index
