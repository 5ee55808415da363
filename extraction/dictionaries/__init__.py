"""Dictionaries of directions in a layer's channels: fitting one, encoding and decoding."""
