"""Views: lazy, checked access to a buffer, and edits in place."""

from .search import find
from .viewing import has, is_view, materialize, view, view_at

__all__ = ["find", "has", "is_view", "materialize", "view", "view_at"]
