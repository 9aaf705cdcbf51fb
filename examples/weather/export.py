"""Declare a format in Python, and write its schema and a buffer for `reader.cpp`.

python -m examples.weather.export out
flatc --cpp -o out out/weather.fbs
c++ -std=c++17 -I out examples/weather/reader.cpp -o out/reader
out/reader < out/forecast.bin
"""

import argparse
import enum
from pathlib import Path

import reflectfb as fb


@fb.enum(fb.uint8, namespace="weather")
class Sky(enum.IntEnum):
    CLEAR = 0
    CLOUDY = 1
    RAIN = 2


@fb.struct(namespace="weather")
class Hour:
    celsius: fb.float32
    sky: Sky


@fb.table(namespace="weather", identifier="WTHR")
class Forecast:
    """The coming hours at one station."""

    station: str
    altitude: fb.int16 = 0
    hours: list[Hour] | None = None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    hours = [Hour(-3.5, Sky.CLEAR), Hour(1.25, Sky.RAIN)]
    forecast = Forecast(station="Summit", altitude=2502, hours=hours)
    folder.mkdir(parents=True, exist_ok=True)
    schema = fb.schema_of(Forecast).to_fbs(portable=True)
    (folder / "weather.fbs").write_text(schema, encoding="utf-8")
    (folder / "forecast.bin").write_bytes(fb.encode(forecast))


if __name__ == "__main__":
    main()
