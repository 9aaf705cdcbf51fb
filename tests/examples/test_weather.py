import subprocess

import pytest

import reflectfb as fb
from examples.weather.evolve import Extended

from ..support import flatc, outside
from .running import run


@pytest.fixture
def read_in_cpp(tmp_path):
    run("weather.export", tmp_path)
    source = (outside.PROJECT / "examples/weather/reader.cpp").read_text()
    reader = flatc.build(source, tmp_path / "weather.fbs")
    return lambda buffer: subprocess.run(reader, input=buffer, capture_output=True)


def test_cpp_reads_the_exported_buffer(read_in_cpp, tmp_path):
    printed = read_in_cpp((tmp_path / "forecast.bin").read_bytes()).stdout
    assert printed == b"Summit at 2502 m\n-3.5 C, CLEAR\n1.25 C, RAIN\n"
    assert read_in_cpp(b"not a forecast at all").returncode == 1


def test_the_old_cpp_reader_takes_extended_data(read_in_cpp):
    buffer = fb.encode(Extended(station="Harbour", altitude=3, humidity=90))
    assert read_in_cpp(buffer).stdout == b"Harbour at 3 m\n"


def test_evolve_tells_the_safe_change_from_the_breaking_one():
    safe, _, rest = run("weather.evolve").partition("Broken breaks stored data:")
    changes, _, reading = rest.partition("New code")
    assert safe == "Extended is safe.\n"
    assert "altitude" in changes
    assert "Extended(station='Summit', altitude=2502, hours=None, humidity=50)" in reading
    assert "Forecast(station='Harbour', altitude=3, hours=None)" in reading
