"""Turns the obstacles in a schema into an error, or into warnings."""

from __future__ import annotations

from collections.abc import Iterator

from ..contents import Contents
from .features import HAVE_SUBSTITUTES, feature_obstacles
from .names import name_obstacles
from .obstacles import Obstacle, Trouble


def check_portable(contents: Contents) -> None:
    """Raise the first obstacle that a portable export cannot write around."""
    for obstacle in _obstacles(contents):
        if obstacle.trouble not in HAVE_SUBSTITUTES:
            raise obstacle.error()


def portability_warnings(contents: Contents) -> Iterator[str]:
    """One sentence for each kind of obstacle in the schema."""
    uses: dict[Trouble, list[Obstacle]] = {}
    for obstacle in _obstacles(contents):
        uses.setdefault(obstacle.trouble, []).append(obstacle)
    for first, *others in uses.values():
        yield f"{first.error()}" + (f" (and {len(others)} more like it)" if others else "")


def _obstacles(contents: Contents) -> Iterator[Obstacle]:
    yield from feature_obstacles(contents)
    yield from name_obstacles(contents)
