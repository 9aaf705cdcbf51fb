"""A stored value with each type that release 0.3.0 added."""

import ipaddress
from collections import Counter
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple, NotRequired, TypedDict

import attrs
import numpy
from numpy.typing import NDArray

import reflectfb as fb

BY_ELEMENTS = attrs.cmp_using(eq=numpy.array_equal)


class Port(NamedTuple):
    name: str
    depth: fb.float32 = 10.0


class Cargo(TypedDict):
    goods: str
    tons: NotRequired[fb.uint16]


@fb.table(namespace="sea")
class Voyage:
    ports: list[Port]
    cargo: Cargo
    leg: tuple[str, fb.int16]
    soundings: list[fb.int16 | None]
    signals: list[str | None]
    sightings: Counter[str]
    chart: PurePosixPath
    diary: PureWindowsPath
    radio: ipaddress.IPv4Address
    fleet: ipaddress.IPv6Network
    notes: dict[str, Any] = fb.field(flexbuffer=True)
    waves: NDArray[numpy.float16] = fb.field(eq=BY_ELEMENTS)
    grid: NDArray[numpy.int16] = fb.field(shaped=True, eq=BY_ELEMENTS)
    cached: int = fb.field(stored=False, default=0)
    days: fb.uint8 = 0


VOYAGE = Voyage(
    ports=[Port("Bergen"), Port("Tórshavn", 7.5)],
    cargo={"goods": "salt", "tons": 300},
    leg=("north", -12),
    soundings=[0, None, 40],
    signals=[None, "", "mayday"],
    sightings=Counter(whale=2, gull=90),
    chart=PurePosixPath("/charts/north.png"),
    diary=PureWindowsPath(r"C:\ship\diary.txt"),
    radio=ipaddress.IPv4Address("192.0.2.7"),
    fleet=ipaddress.IPv6Network("2001:db8::/32"),
    notes={"wind": [3, "west", None]},
    waves=numpy.array([0.5, -2.0], numpy.float16),
    grid=numpy.arange(6, dtype=numpy.int16).reshape(2, 3),
    days=9,
)
