"""Views: lazy, checked access to a buffer, and edits in place."""

from .calls import find, has, materialize, view

__all__ = ["find", "has", "materialize", "view"]
