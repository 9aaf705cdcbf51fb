"""Draws from a strategy within a plain test."""

from hypothesis import HealthCheck, Phase, find, given, settings

_SEEDED = settings(derandomize=True, database=None, deadline=None)


def examples(strategy, count=100):
    drawn = []

    @settings(_SEEDED, max_examples=count, suppress_health_check=[HealthCheck.too_slow])
    @given(strategy)
    def collect(value):
        drawn.append(value)

    collect()
    return drawn


def smallest(strategy, condition=lambda _: True):
    searching = settings(_SEEDED, max_examples=2000, phases=[Phase.generate, Phase.shrink])
    return find(strategy, condition, settings=searching)
