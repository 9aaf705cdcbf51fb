"""Extend the format of `export.py` in a safe way and in a breaking one, and tell them apart.

python -m examples.weather.evolve
"""

import reflectfb as fb

from .export import Forecast, Hour


@fb.table(schema_name="Forecast")
class Extended(Forecast):
    """A subclass appends its fields, so every old one keeps its slot."""

    humidity: fb.uint8 = 50


@fb.table(schema_name="Forecast", namespace="weather", identifier="WTHR")
class Broken:
    """A field in the middle moves all those after it."""

    station: str
    humidity: fb.uint8 = 50
    altitude: fb.int16 = 0
    hours: list[Hour] | None = None


def main() -> None:
    for candidate in (Extended, Broken):
        changes = fb.breaking_changes(fb.schema_of(Forecast), fb.schema_of(candidate))
        print(
            f"{candidate.__name__} breaks stored data:"
            if changes
            else f"{candidate.__name__} is safe."
        )
        for change in changes:
            print(" ", change)

    old = fb.encode(Forecast(station="Summit", altitude=2502))
    new = fb.encode(Extended(station="Harbour", altitude=3, humidity=90))
    print("New code reads old data:", fb.decode(Extended, old))
    print("Old code reads new data:", fb.decode(Forecast, new))
    print("It skips:", *fb.verify(Forecast, new).unknown)


if __name__ == "__main__":
    main()
