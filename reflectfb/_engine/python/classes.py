"""The twin of the C engine's fast `__init__` and `__eq__`."""


def install(cls: type, description: object) -> None:
    """The methods that attrs wrote are already as fast as Python gets, so they stay in use."""


def for_all_threads(value: object) -> object:
    """Without the GIL, C makes a new object immortal, so that threads do not vie for its count."""
    return value
