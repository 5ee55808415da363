"""How a method's name is printed. In a bundle it can only be in lower case."""

SPELLINGS = {"abc": "ABC", "ace": "ACE", "craft": "CRAFT", "ice": "ICE", "peaks": "Peaks"}


def spelled(name: str) -> str:
    """As it was given, or for a built-in method as papers write it."""
    return SPELLINGS.get(name, name)
