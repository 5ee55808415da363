"""Material for drawing questions, without any images."""

from random import Random

from studyapp.design.material import ConceptTiles, Tile, Topic


def concepts(method, name, count=6, patches=50, photos=300, shared=0.0):
    """With `shared`, some tiles belong to several concepts, as real patches do."""
    rng = Random(f"{method}{name}")

    def tile(label, rank):
        file = f"{method}/{name}/common/{rank}" if rng.random() < shared else f"{label}/{rank}"
        return Tile(file, f"{name}/{Random(file).randrange(photos)}")

    labels = [f"{method}/{name}/{number}" for number in range(count)]
    return [
        ConceptTiles(label, tuple(tile(label, rank) for rank in range(patches))) for label in labels
    ]


def material(classes=5, methods=("abc", "craft"), **options):
    names = [f"class{number}" for number in range(classes)]
    return {
        m: {Topic("net", "layer", n): concepts(m, n, **options) for n in names} for m in methods
    }
