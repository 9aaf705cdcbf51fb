"""Includes, encodings and binary schemas, sound and damaged."""

import contextlib
import os
import random
import subprocess
import sys

import pytest

import reflectfb as fb
from reflectfb._schemas import reflection

from ..support import flatc, sample
from ..support.outside import PROJECT
from .judging import compiled, shape


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def test_included_types_can_be_used(tmp_path):
    write(tmp_path, {"i.fbs": "table In{x:int;}", "o.fbs": 'include "i.fbs"; table Out{c:In;}'})
    schema = fb.load_schema(tmp_path / "o.fbs")
    buffer = fb.encode(schema["Out"](c=schema["In"](x=1)))
    assert fb.decode(schema["Out"], buffer).c.x == 1
    assert flatc.to_data(schema.to_fbs(), buffer, "--root-type", "Out") == {"c": {"x": 1}}


def test_a_nested_buffer_may_be_of_a_child_namespace():
    text = """namespace a.b; table In{x:int;}
              namespace a; table Out{n:[ubyte](nested_flatbuffer:"b.In");} root_type Out;"""
    schema = fb.parse_schema(text)
    assert fb.decode(schema.root, flatc.to_binary(text, {"n": {"x": 1}})).n.x == 1


@pytest.mark.parametrize("folders", [["top/sub", "given", "top"], ["given", "top"], ["top"]])
def test_includes_are_sought_beside_the_includer_then_as_given_then_at_the_top(tmp_path, folders):
    write(tmp_path, {"top/a.fbs": 'include "sub/b.fbs";', "top/sub/b.fbs": 'include "c.fbs";'})
    write(tmp_path, {f"{name}/c.fbs": f"table In{n} {{}}" for n, name in enumerate(folders)})
    assert list(fb.load_schema(tmp_path / "top/a.fbs", include=[tmp_path / "given"])) == ["In0"]


def test_an_include_may_have_the_backslashes_of_windows(tmp_path):
    write(
        tmp_path, {"a.fbs": r'include "sub\\b.fbs"; root_type B;', "sub/b.fbs": "table B {x:int;}"}
    )
    root = fb.load_schema(tmp_path / "a.fbs").root
    assert fb.decode(root, flatc.to_binary(tmp_path / "a.fbs", {"x": 1})).x == 1


def test_includes_may_repeat_and_form_cycles(tmp_path):
    files = {
        "a.fbs": 'include "b.fbs"; include "./b.fbs"; table A { b: B; }',
        "b.fbs": 'include "a.fbs"; table B { a: A; }',
    }
    write(tmp_path, files)
    assert list(fb.load_schema(tmp_path / "a.fbs")) == ["B", "A"]


def test_an_included_file_keeps_its_namespace_root_and_identifier_to_itself(tmp_path):
    write(tmp_path, {"i.fbs": 'namespace n; table I {} root_type I; file_identifier "INNR";'})
    schema = fb.parse_schema('include "i.fbs"; table O {}', include=tmp_path)
    assert (list(schema), schema.root) == (["n.I", "O"], None)
    assert b"INNR" not in fb.encode(schema["I"]())


def test_a_missing_include_says_where_it_was_sought(tmp_path):
    write(tmp_path, {"a.fbs": '\ninclude "gone.fbs";'})
    with pytest.raises(fb.SchemaError, match=r"a\.fbs:2:9: cannot include 'gone.fbs'") as caught:
        fb.load_schema(tmp_path / "a.fbs")
    assert f"not in {tmp_path};" in caught.value.reason


def test_an_error_in_an_included_file_names_that_file(tmp_path):
    write(tmp_path, {"a.fbs": 'include "b.fbs";', "b.fbs": "table B {\n x: Gone; }"})
    with pytest.raises(fb.SchemaError) as caught:
        fb.load_schema(tmp_path / "a.fbs")
    assert (caught.value.file, caught.value.line) == (str(tmp_path / "b.fbs"), 2)


def test_endless_includes_are_refused(tmp_path):
    write(tmp_path, {f"{n}.fbs": f'include "{n + 1}.fbs";' for n in range(200)})
    with pytest.raises(fb.SchemaError, match="includes nest more than"):
        fb.load_schema(tmp_path / "0.fbs")


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    text = "/// Größe\ntable T { a: string = 'é'; }\n"
    (tmp_path / "a.fbs").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert fb.load_schema(tmp_path / "a.fbs").to_fbs() == fb.parse_schema(text).to_fbs()


@pytest.mark.parametrize(
    ("text", "encoding", "place"),
    [
        ("table T {}\n/// Größe", "latin-1", (2, 7)),
        ("table T { a: string = 'é'; }", "cp1252", (1, 24)),
        ("table T {}", "utf-16", (1, 1)),
    ],
)
def test_another_encoding_is_refused_with_its_place(tmp_path, text, encoding, place):
    (tmp_path / "a.fbs").write_text(text, encoding=encoding)
    (tmp_path / "b.fbs").write_text('include "a.fbs";')
    for name in ("a.fbs", "b.fbs"):
        with pytest.raises(fb.SchemaError, match=r"a\.fbs:.*save it as UTF-8") as caught:
            fb.load_schema(tmp_path / name)
        assert (caught.value.line, caught.value.column) == place


def test_a_lone_surrogate_is_refused_in_a_str_too():
    with pytest.raises(fb.SchemaError, match=r"<schema>:1:5: the text is not UTF-8"):
        fb.parse_schema("/// \udcff\ntable T {}")


@pytest.mark.parametrize("word", [b"Crate", b"width", b"remark", b"marked"])
def test_a_binary_schema_with_text_that_is_not_utf8_is_refused(word):
    text = 'attribute tag;\n/// remark\ntable Crate (tag: "marked") { width: int; }'
    binary = fb.parse_schema(text).to_bfbs().replace(word, b"\xff" + word[1:])
    with pytest.raises(fb.SchemaError, match=r"\$\.objects\[0\].* not UTF-8") as caught:
        fb.parse_schema(binary)
    assert caught.value.code == "not_utf8"
    assert "errors=" not in str(caught.value)


def test_no_other_program_or_heavy_module_is_needed():
    script = """
import sys, reflectfb as fb
table = fb.parse_schema("table R{x:int;}")["R"]
assert fb.decode(table, fb.encode(table(x=1))).x == 1
unwanted = {"numpy", "hypothesis", "cattrs", "subprocess", "reflectfb._schemas.reflection"}
assert not unwanted & set(sys.modules), unwanted & set(sys.modules)
"""
    environment = {**os.environ, "PATH": ""}
    subprocess.run([sys.executable, "-c", script], env=environment, cwd=PROJECT, check=True)


def test_a_binary_schema_lists_fields_types_and_defaults():
    schema = fb.parse_schema(compiled("table R{x:int=3;}"))
    assert schema["R"].__annotations__ == {"x": fb.int32}
    assert schema["R"]().x == 3


def test_a_binary_schema_alone_turns_a_buffer_into_json():
    text = "table R{x:int;} root_type R;"
    root = fb.parse_schema(compiled(text)).root
    assert (
        "".join(fb.to_json(fb.decode(root, flatc.to_binary(text, {"x": 1}))).split()) == '{"x":1}'
    )


def test_a_binary_schema_is_known_by_its_content_and_may_have_a_size_prefix(tmp_path):
    (tmp_path / "schema.bin").write_bytes(compiled(sample.SCHEMA))
    prefixed = memoryview(compiled(sample.SCHEMA, "--size-prefixed"))
    expected = shape(fb.parse_schema(sample.SCHEMA))
    assert shape(fb.load_schema(tmp_path / "schema.bin")) == expected
    assert shape(fb.parse_schema(prefixed)) == expected


def test_a_binary_schema_without_built_in_attributes_still_reads_buffers():
    (bfbs,) = flatc.generate(sample.SCHEMA, "-b", "--schema").values()
    animal = fb.decode(fb.parse_schema(bfbs).root, flatc.to_binary(sample.SCHEMA, sample.OTTER))
    assert flatc.to_data(sample.SCHEMA, fb.encode(animal)) == sample.OTTER


@pytest.mark.parametrize("data", [b"", b"table T {}", bytes(64)])
def test_other_bytes_are_not_a_binary_schema(data, tmp_path):
    (tmp_path / "a.bfbs").write_bytes(data)
    with pytest.raises(fb.SchemaError, match=r"a\.bfbs: this is not a binary schema"):
        fb.load_schema(tmp_path / "a.bfbs")


def altered(text, change):
    described = fb.decode(reflection.Schema, compiled(text))
    change(described)
    return fb.encode(described)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda s: setattr(s.objects[1].fields[0].type, "index", 9), "type number 9"),
        (lambda s: setattr(s.objects[1].fields[0].type, "base_type", 99), "99 is not the code"),
        (lambda s: setattr(s.objects[1].fields[0], "id", 3), "does not go with its id"),
        (lambda s: setattr(s.objects[1].fields[0], "name", "a=print()"), "is not a name"),
        (lambda s: setattr(s.objects[1], "name", "S"), "defined twice"),
        (lambda s: setattr(s.objects[0], "bytesize", 8), "do not follow from its fields"),
        (lambda s: setattr(s.objects[0].fields[0], "type", s.objects[1].fields[0].type), "itself"),
        (lambda s: setattr(s, "root_table", s.objects[0]), "not one of the schema's tables"),
        (lambda s: setattr(s, "file_ident", "AB"), "exactly 4 bytes"),
    ],
)
def test_a_binary_schema_that_contradicts_itself_is_refused(change, cause):
    with pytest.raises(fb.SchemaError, match=cause):
        fb.parse_schema(altered("struct S { a: int; } table T { s: S; }", change))


def test_endless_structs_in_a_binary_schema_are_refused():
    def link(index):
        held = reflection.Type(base_type=reflection.BaseType.OBJ, index=(index + 1) % 2000)
        fields = [reflection.Field(name="a", type=held)]
        return reflection.Object(name=f"S{index:04}", fields=fields, is_struct=True)

    chain = reflection.Schema(objects=[link(index) for index in range(2000)], enums=[])
    with pytest.raises(fb.SchemaError, match="structs nest more than 64 deep"):
        fb.parse_schema(fb.encode(chain))


@pytest.mark.parametrize("kind", ["text", "binary"])
def test_damage_gives_a_schema_error_or_a_usable_schema(kind):
    sound = sample.SCHEMA.encode() if kind == "text" else compiled(sample.SCHEMA)
    chance, loaded = random.Random(0), 0
    for _ in range(300):
        data = bytearray(sound)
        data[chance.randrange(len(data))] = chance.choice([*sound[-200:], 0, 1, 2, 15, 255])
        with contextlib.suppress(fb.SchemaError):
            schema = fb.parse_schema(data.decode("latin-1") if kind == "text" else data)
            loaded += 1
            compile(schema.to_python(), "exported.py", "exec")
            assert shape(fb.parse_schema(schema.to_bfbs())) == shape(schema)
    assert 0 < loaded < 300
