"""The values that are measured. Every peer gets the same data."""

import enum
import random
from datetime import date
from decimal import Decimal

import reflectfb as fb
from tests.support.outside import corpus

FIRST_ID = 7_000_000
"""Real ids are too large for any cache of small integers, ours or Python's."""


@fb.enum(fb.int8)
class Side(enum.IntEnum):
    BUY = 0
    SELL = 1


@fb.struct
class Vec3:
    x: fb.float32
    y: fb.float32
    z: fb.float32


@fb.table
class Party:
    name: str
    account: fb.uint32 = 0


@fb.table
class Order:
    id: fb.uint64 = 0
    time: fb.int64 = 0
    symbol: str
    side: Side = Side.BUY
    price: float = 0.0
    quantity: fb.int32 = 0
    urgent: bool = False
    owner: Party | None = None
    fills: list[fb.int32] | None = None


@fb.table
class Address:
    street: str
    city: str
    postcode: str


@fb.table
class Customer:
    id: fb.uint64 = 0
    name: str
    address: Address


@fb.table
class Line:
    sku: str
    quantity: fb.int32 = 0
    price: float = 0.0


@fb.table
class Shipment:
    id: fb.uint64 = 0
    customer: Customer
    lines: list[Line]


@fb.table
class Invoice:
    id: fb.uint64 = 0
    labels: dict[str, str]
    tags: set[str]
    total: Decimal
    due: date
    batches: list[list[fb.int32]]


@fb.table
class Node:
    id: fb.int32 = 0
    name: str
    weight: fb.float32 = 0.0
    active: bool = False
    edges: list[fb.int32] | None = None


@fb.table
class Layer:
    name: str
    nodes: list[Node]


@fb.table
class Graph:
    layers: list[Layer]


@fb.table
class Article:
    title: str
    body: str
    tags: list[str]


@fb.table
class Library:
    articles: list[Article]


@fb.struct
class Vertex:
    position: Vec3
    color: fb.uint32


@fb.table
class Mesh:
    vertices: list[Vertex]


Flags = fb.table(type("Flags", (), {"__annotations__": {f"f{bit}": fb.int32 for bit in range(24)}}))


@fb.table
class Sparse:
    rows: list[Flags]


def message():
    owner = Party(name="Northwind Trading", account=48_213_377)
    return Order(
        id=9_000_000_123,
        time=1_767_225_600_123_456,
        symbol="ACME",
        side=Side.SELL,
        price=101.25,
        quantity=150_000,
        urgent=True,
        owner=owner,
        fills=[50_000, 70_000, 30_000],
    )


def nested_tables():
    address = Address(street="12 Harbour Road", city="Wellington", postcode="6011")
    return Shipment(
        id=9_000_000_123,
        customer=Customer(id=48_213_377, name="Northwind Trading", address=address),
        lines=[
            Line(sku=f"SKU-{FIRST_ID + n}", quantity=n + 1, price=9.75 * n + 4) for n in range(3)
        ],
    )


def python_types():
    return Invoice(
        id=9_000_000_123,
        labels={"region": "eu-west", "channel": "web", "tier": "gold", "currency": "EUR"},
        tags={"priority", "gift", "export"},
        total=Decimal("1249.50"),
        due=date(2026, 3, 31),
        batches=[[FIRST_ID + 3 * row + n for n in range(3)] for row in range(3)],
    )


def graph(layers=50):
    rng = random.Random(1)

    def node(number):
        edges = [FIRST_ID + rng.randrange(5000) for _ in range(rng.randint(1, 4))]
        weight, active = rng.randrange(1, 999) / 8, rng.random() < 0.5
        return Node(
            id=FIRST_ID + number,
            name=f"node_{number % 5000}",
            weight=weight,
            active=active,
            edges=edges,
        )

    def layer(number):
        return Layer(name=f"layer_{number}", nodes=[node(100 * number + n) for n in range(100)])

    return Graph(layers=[layer(number) for number in range(layers)])


def strings():
    rng = random.Random(2)
    words = ["offset", "table", "buffer", "a", "of", "the", "alignment", "vector", "schema", "wire"]

    def text(count, extra=()):
        return " ".join([*rng.choices(words, k=count), *extra])

    def article(number):
        body = text(60, ["naïve"] if number % 10 == 0 else [])
        return Article(title=text(5), body=body, tags=[text(2) for _ in range(8)])

    return Library(articles=[article(number) for number in range(1000)])


def structs():
    rng = random.Random(3)

    def vertex():
        return Vertex(Vec3(*(rng.randrange(4096) / 16 for _ in "xyz")), rng.getrandbits(24))

    return Mesh(vertices=[vertex() for _ in range(5000)])


def model():
    schema = fb.load_schema(corpus("tflite/schema.fbs"))
    file = corpus("tflite/models/face_landmark_with_attention.tflite")
    # No peer carries the zip archive that follows the model.
    return fb.drop_unknown(fb.decode(schema.root, file.read_bytes()))


def distinct_vtables(rows=5000):
    """Tables that nearly all store a different set of fields."""
    rng = random.Random(4)
    return Sparse(
        rows=[Flags(**{f"f{bit}": rng.getrandbits(1) for bit in range(24)}) for _ in range(rows)]
    )


ALL = {"message": message, "graph": graph, "strings": strings, "structs": structs, "model": model}
