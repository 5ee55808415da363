"""The words of a description."""

import unicodedata


def words_of(description: str) -> str:
    """In lower case and between single spaces. Marks stay, since many scripts spell with them."""
    text = unicodedata.normalize("NFKC", description).casefold()
    spaced = (sign if unicodedata.category(sign)[0] in "LMN" else " " for sign in text)
    return " ".join("".join(spaced).split())
