"""The FastAPI service, called in process."""

import asyncio

from ..support import flatc, outside

ORDER = {"customer": 7, "lines": [{"sku": "tea", "count": 2}]}
LOCK = outside.PROJECT / "examples/web/order.fbs"
BINARY = {"content-type": "application/x-flatbuffers"}


def call(method, path, **request):
    httpx, _ = outside.library("httpx"), outside.library("fastapi")
    from examples.web.service import app

    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
    return asyncio.run(client.request(method, path, **request))


def test_json_in_and_out():
    answer = call("POST", "/orders", json=ORDER).json()
    assert answer.pop("accepted").endswith("Z")
    assert answer == ORDER


def test_a_flatbuffer_in_and_out():
    headers = BINARY | {"accept": BINARY["content-type"]}
    answer = call("POST", "/orders", content=flatc.to_binary(LOCK, ORDER), headers=headers)
    read = flatc.to_data(LOCK, answer.content)
    assert read.pop("accepted") > 0
    assert read == ORDER


def test_a_bad_body_gets_422_with_the_path():
    def place(**request):
        answer = call("POST", "/orders", **request)
        assert answer.status_code == 422
        return answer.json()["detail"][0]["loc"]

    wrong = ORDER | {"lines": [{"sku": "tea", "count": 0}]}
    assert place(json=wrong) == ["body", "lines", 0, "count"]
    assert place(content=flatc.to_binary(LOCK, wrong), headers=BINARY) == place(json=wrong)
    assert place(json={"lines": ORDER["lines"]}) == ["body", "customer"]
    assert place(content=b"\xff" * 12, headers=BINARY) == ["body"]


def test_the_openapi_page_shows_the_fields():
    page = call("GET", "/openapi.json").json()
    content = page["paths"]["/orders"]["post"]["requestBody"]["content"]
    assert content["application/json"]["schema"] == {"$ref": "#/components/schemas/Order"}
    assert BINARY["content-type"] in content
    order, line = (page["components"]["schemas"][name] for name in ("Order", "Line"))
    assert order["required"] == ["customer", "lines"]
    assert order["properties"]["accepted"]["format"] == "date-time"
    assert line["properties"]["count"]["exclusiveMinimum"] == 0
