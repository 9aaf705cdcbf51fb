"""A FastAPI service that takes and gives one class, as JSON or as a FlatBuffer.

Serve it with `uvicorn examples.web.service:app`, and open /docs to see the fields.
"""

from datetime import UTC, datetime
from typing import Annotated

from annotated_types import Gt, MinLen
from fastapi import Body, FastAPI, Header, Response

import reflectfb as fb

FLATBUFFER = "application/x-flatbuffers"
ALSO_BINARY = {"content": {FLATBUFFER: {"schema": {"type": "string", "format": "binary"}}}}


@fb.table
class Line:
    sku: str
    count: Annotated[fb.uint16, Gt(0)]


@fb.table(identifier="ORDR", lock="order.fbs")
class Order:
    """What a customer asks for."""

    customer: int
    lines: Annotated[list[Line], MinLen(1)]
    accepted: datetime | None = None
    """The service sets this."""


app = FastAPI(title="Orders")


# FastAPI needs `Body()` for any class that is not a pydantic model or a dataclass.
@app.post(
    "/orders",
    response_model=Order,
    responses={200: ALSO_BINARY},
    openapi_extra={"requestBody": ALSO_BINARY},
)
def place_order(
    order: Annotated[Order, Body()], accept: Annotated[str, Header()] = ""
) -> Order | Response:
    order.accepted = datetime.now(UTC)
    return Response(fb.encode(order), media_type=FLATBUFFER) if FLATBUFFER in accept else order
