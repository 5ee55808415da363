"""What a checkpoint's objects become, so that none of their code runs."""


class Inert(list[object]):
    """Stands for any object that a checkpoint holds besides tensors, and only keeps its state."""

    state: object = None

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        self.state = state
