"""The twin of the C engine's fast `__init__` and `__eq__`."""


def install(cls: type, description: object) -> None:
    """The methods that attrs wrote are already as fast as Python gets, so they stay in use."""
