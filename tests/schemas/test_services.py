"""`schema.services`, and the changes to a service that break its clients."""

import pickle
import re

import pytest

import reflectfb as fb

from ..support import flatc
from .judging import compiled

pytestmark = pytest.mark.one_engine

TYPES = "namespace shop.v1; table Query { id: int; } table Answer { text: string; } "
SHOP = f"""{TYPES}
rpc_service Orders {{
  Get(Query): Answer (idempotent);
  Watch(Query): Answer (streaming: "server");
  Upload(Answer): Query (streaming: "client");
  Chat(Answer): Answer (streaming: "bidi");
  Stated(Query): Answer (streaming: "none");
  Misspelt(Query): Answer (streaming: "both");
}}"""


@pytest.mark.parametrize("form", ["fbs", "bfbs", "exported"])
def test_methods_have_their_classes_and_streaming(form):
    sources = {"fbs": SHOP, "bfbs": compiled(SHOP), "exported": fb.parse_schema(SHOP).to_fbs()}
    schema = fb.parse_schema(sources[form])
    assert list(schema.services) == ["shop.v1.Orders"]
    service = schema.services["Orders"]
    assert service == schema.services["shop.v1.Orders"]
    assert service.name == "shop.v1.Orders"
    query, answer = schema["Query"], schema["Answer"]
    assert [(n, m.request, m.response, m.streaming) for n, m in service.methods.items()] == [
        ("Get", query, answer, "none"),
        ("Watch", query, answer, "server"),
        ("Upload", answer, query, "client"),
        ("Chat", answer, answer, "bidi"),
        ("Stated", query, answer, "none"),
        ("Misspelt", query, answer, "none"),
    ]
    assert pickle.loads(pickle.dumps(service)) == service


def test_paths_and_streaming_are_those_of_flatcs_stubs():
    stubs = flatc.generate(SHOP, "--cpp", "--grpc")["schema.grpc.fb.cc"].decode()
    kinds = {
        "NORMAL_RPC": "none",
        "SERVER_STREAMING": "server",
        "CLIENT_STREAMING": "client",
        "BIDI_STREAMING": "bidi",
    }
    methods = fb.parse_schema(SHOP).services["Orders"].methods.values()
    assert [method.path for method in methods] == re.findall(r'"(/\S+)"', stubs)
    stated = re.findall(r"RpcMethod::(\w+), channel", stubs)
    assert [method.streaming for method in methods] == [kinds[kind] for kind in stated]


def test_a_schema_may_have_no_services():
    schema = fb.parse_schema(TYPES)
    assert schema.services == fb.schema_of(schema["Query"]).services == {}


def changes(old, new):
    return fb.breaking_changes(fb.parse_schema(TYPES + old), fb.parse_schema(TYPES + new))


GET = "rpc_service S { Get(Query): Answer; }"


@pytest.mark.parametrize(
    ("new", "start"),
    [
        ("", "shop.v1.S: this service was removed or renamed"),
        (f"namespace shop.v1.more; {GET}", "shop.v1.S: this service was removed or renamed"),
        (GET.replace("Get", "Fetch"), "shop.v1.S.Get: this method was removed or renamed"),
        (
            GET.replace("(Query)", "(Answer)"),
            "shop.v1.S.Get: its request changed from shop.v1.Query to shop.v1.Answer",
        ),
        (
            GET.replace(": Answer", ": Query"),
            "shop.v1.S.Get: its response changed from shop.v1.Answer to shop.v1.Query",
        ),
        (
            GET.replace(";", " (streaming: 'server');"),
            "shop.v1.S.Get: its streaming changed from none to server, "
            "so the two sides disagree on how many messages there are.",
        ),
    ],
)
def test_a_removed_or_retyped_method_is_a_break(new, start):
    (sentence,) = changes(GET, new)
    assert sentence.startswith(start)


def test_every_service_is_compared():
    other = "rpc_service Z { A(Query): Query; B(Query): Query; }"
    assert len(changes(GET + other, other.replace("(Query)", "(Answer)"))) == 3


def test_new_methods_and_services_are_no_break():
    more = "rpc_service S { New(Query): Query; Get(Query): Answer (streaming: 'none'); }"
    assert changes(GET, more + "rpc_service Other { Get(Query): Query; }") == []


def test_a_renamed_message_is_compared_with_the_one_that_it_replaces():
    service = "table {0} {{ n: {1}; }} rpc_service S {{ Get({0}): Answer; }}"
    assert changes(service.format("A", "int"), service.format("B", "int")) == []
    (sentence,) = changes(service.format("A", "int"), service.format("B", "long"))
    assert sentence.startswith("shop.v1.B.n: its type changed")


def test_a_class_is_not_blamed_for_lacking_services():
    schema = fb.parse_schema(SHOP)
    assert fb.breaking_changes(schema, schema["Query"]) == []
