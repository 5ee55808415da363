"""Secrets that travel in links and codes. The database holds only their hashes."""

import hashlib
import textwrap

from django.utils.crypto import salted_hmac

LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ"  # none that looks like a digit


def hash_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def derive(purpose: str, seed: str) -> str:
    """128 bits that only this server can work out from `seed`."""
    return salted_hmac(purpose, seed, algorithm="sha256").hexdigest()[:32]


def withdrawal_code(token: str) -> str:
    """Sixteen letters in groups of four, from the digits of a hash in the base of the alphabet."""
    number = int(hash_of(f"withdrawal/{token}"), 16)
    letters = ""
    for _ in range(16):
        number, digit = divmod(number, len(LETTERS))
        letters += LETTERS[digit]
    return "-".join(textwrap.wrap(letters, 4))


def withdrawal_hash(code: str) -> str:
    """The same in any case or spacing."""
    return hash_of("".join(filter(str.isalnum, code.upper())))
