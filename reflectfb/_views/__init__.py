"""Views: lazy, checked access to a buffer, and edits in place."""

from .calls import has, is_view, materialize, view
from .search import find

__all__ = ["find", "has", "is_view", "materialize", "view"]
