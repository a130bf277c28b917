"""Drop-in replacements for the helpers that training code already calls."""

from runtail.compat._arrays import dict_to_array

__all__ = ["dict_to_array"]
