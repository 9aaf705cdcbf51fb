"""The text that flatc takes, and what we say about text that is wrong."""

import contextlib
import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reflectfb as fb
from reflectfb._json import reader

from ..support import engines, flatc
from ..support.sample import OTTER, SCHEMA, Animal, Toy, otter
from .helpers import refusal, root_of

pytestmark = pytest.mark.one_engine


@pytest.mark.parametrize(
    "fields",
    [
        "/* a */ legs /* b */ : // c\n 3,",
        "'breed': 'it\\'s \\x41\\u00e9\\ud83d\\ude00\\/'",
        "legs: 0x10, age: +010, serial: '18446744073709551615'",
        "legs: ' 12 ', age: -0, tame: 'false'",
        "tame: 2",
        "meals: [.5, 5., 1e3, 0x1.8p1, '2.5', +inf, -nan, 1,]",
        "meals: [1, 2.5, /* and */ 3e0,], photo: [1, 0x2, '3']",
        "mass: rad(180), meals: [cos(rad(60)), atan(1)]",
        "mood: ANGRY, moods: [CALM, 'WARY', -3, '2', 99]",
        "skills: 'SWIM DIG', mood: 'CALM WARY'",
        "chip: 'some text'",
        "chip: word",
        "chip: '1'",
        "chip: true",
        "chip: false",
        "chip: null",
        "age: 'null', breed: 'null'",
        "age: null, home: null, meals: null, breed: null, toy: null, egg: null",
        "toy: {name: 'x'}, toy_type: spare",
        "toy_type: 3, legs: 1, toy: [1.5, 2]",
        "toy_type: note",
        "toy_type: NONE",
        "toys_type: [note, 'point', 1], toys: ['a', {y: 1, x: 2}, ['t', 4]]",
        "home: [true, [[1, 2], {x: 3, y: 4}], 5, ANGRY]",
        "egg: {name: 'inner', weight: 1,}",
        "'$schema': 'zoo.json'",
    ],
)
def test_we_read_what_flatc_reads(fields):
    text = f"{{name: 'n', {fields}}}"
    expected = fb.decode(Animal, flatc.to_binary(SCHEMA, text))
    assert repr(fb.from_json(Animal, text)) == repr(expected)


def test_members_may_be_called_true_and_false():
    schema = """enum E: byte {A, B, true, false} table T {} union U {T, true: T}
        table R {e: E; es: [E]; u: U;} root_type R;"""
    cls, text = root_of(schema), "{e: true, es: [false, true], u_type: true, u: {}}"
    assert fb.from_json(cls, text) == fb.decode(cls, flatc.to_binary(schema, text))


@pytest.mark.parametrize("value", [True, None])
def test_only_in_text_are_constants_words_to_hash(value):
    with pytest.raises(fb.DecodeError, match=r"\$\.chip: expected"):
        fb.from_dict(Animal, {"name": "", "chip": value})


def test_an_integer_field_takes_qualified_members():
    schema = """enum E: byte {A = 1, B = 4} enum Unused: int {C = 9} table T {} union U {T}
        table R {e: E = A; u: U; ns: [int];} root_type R;"""
    cls, text = root_of(schema), "{ns: ['E.B', 'E.A E.B', 'U.T', 'Unused.C']}"
    assert fb.from_json(cls, text) == fb.decode(cls, flatc.to_binary(schema, text))


@pytest.mark.parametrize(
    ("fields", "path", "words", "at"),
    [
        ('"legs": 256', "$.legs", "256 is out of range for uint8", '"legs"'),
        ('"legs": 1.0', "$.legs", "expected uint8, got float 1.0", '"legs"'),
        ('"legs": true', "$.legs", "expected uint8, got bool", '"legs"'),
        ('"legs": null', "$.legs", "expected uint8, got None", '"legs"'),
        ('"legs": "four"', "$.legs", "expected a number", '"legs"'),
        ('"legs": "Mood.ANGRY"', "$.legs", "-3 is out of range", '"legs"'),
        (f'"serial": {"9" * 5000}', "$.serial", "does not fit uint64", '"serial"'),
        ('"tame": 256', "$.tame", "out of range", '"tame"'),
        ('"mass": "heavy"', "$.mass", "expected a number, not 'heavy'", '"mass"'),
        ('"mood": "angri"', "$.mood", "no member 'angri'; the nearest is 'ANGRY'", '"mood"'),
        ('"mood": ""', "$.mood", "expected an integer", '"mood"'),
        ('"breed": river', "$.breed", "got river with no quotes", '"breed"'),
        ('"breed": 1', "$.breed", "expected a string, got int 1", '"breed"'),
        (r'"breed": "\ud800"', "$.breed", "half of a surrogate pair", '"breed"'),
        (r'"breed": "\q"', "$.breed", "is not an escape", r'"\q"'),
        ('"photo": [1, 2, 300]', "$.photo[2]", "300 is out of range", "300"),
        ('"photo": [1, true]', "$.photo[1]", "got bool", "true"),
        ('"photo": "AQI="', "$.photo", "expected a list, got str", '"photo"'),
        ('"photo": [1 2]', "$.photo", "expected ',' or ']', not '2'", "2]"),
        ('"photo": [1,,]', "$.photo[1]", "expected a value", ",]"),
        ('"aliases": {}', "$.aliases", "expected a list, got dict", '"aliases"'),
        ('"aliases": ["a", null]', "$.aliases[1]", "got None", "null"),
        ('"tags": [{"name": ""}, {}]', "$.tags[1].name", "required field is missing", "{}"),
        ('"tags": [{"nmae": ""}]', "$.tags[0].nmae", "the nearest is 'name'", '"nmae"'),
        ('"trail": [{"x": 1}]', "$.trail[0].y", "a struct needs all", '{"x"'),
        ('"trail": [[1]]', "$.trail[0]", "a list of all 2 fields", "[1]"),
        ('"home": [true, [], 0, 0]', "$.home.corners", "expected 2 elements, got 0", '"home"'),
        ('"toy": "x"', "$.toy", "toy_type must say which member", '"toy"'),
        ('"toy_type": "notes"', "$.toy_type", "the nearest is 'note'", '"toy_type"'),
        ('"toy_type": 9, "toy": {}', "$.toy", "Toy has no member 9", '"toy"'),
        ('"toys": ["x"]', "$.toys", "1 values and toys_type has 0 tags", '"toys"'),
        ('"legs": 1, "legs" : 2', "$", "the key 'legs' is repeated", '"legs" :'),
        ('"legs": 1 "tame": true', "$", "expected ',' or '}'", '"tame"'),
        ('"breed": "open', "$.breed", "not closed on its line", '"open'),
        ('"legs": 1} {', "$", "expected the end of the text", "{}"),
    ],
    ids=lambda part: part[:30],
)
@pytest.mark.parametrize("comment", ["", "/* relaxed */"])
def test_mistakes_have_a_path_a_cause_and_a_place(comment, fields, path, words, at):
    line = f"{fields}}}"
    text = f'{{"name": "é",{comment}\r\n{line}'
    with pytest.raises(flatc.Refused):
        flatc.to_binary(SCHEMA, text)
    error = refusal(Animal, text)
    assert error.path == path
    assert words in error.reason
    assert f"line 2, column {line.index(at) + 1}:" in str(error)
    assert text[error.offset :].startswith(at)
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


@pytest.mark.parametrize("text", ["", " ", "[]", "null", "1", '"x"', "<xml>"])
def test_the_root_is_an_object(text):
    assert "expected an object" in str(refusal(Animal, text))


@pytest.mark.parametrize("end", ["2", "2, ", "+2", "02,\n"])
def test_long_lists_of_numbers(end):
    text = f"{{name: '', photo: [{'1, ' * 100}{end}], legs: 1}}"
    assert fb.from_json(Animal, text) == fb.decode(Animal, flatc.to_binary(SCHEMA, text))


@pytest.mark.parametrize(
    ("count", "end", "path"),
    [(100, "256]", "[100]"), (100, "1.5,]", "[100]"), (100, ",]", "[100]"), (0, ",]", "[0]")],
)
def test_a_mistake_in_a_long_list_of_numbers_is_placed(count, end, path):
    start = f"{{name: '', photo: [{' ' * 50}{'1, ' * count}"
    error = refusal(Animal, f"{start}{end}}}")
    assert (error.path, error.offset) == (f"$.photo{path}", len(start))


@pytest.mark.parametrize("index", [0, 1, 21_845, 21_846, 30_000, 59_999])
@pytest.mark.parametrize("mistake", ["256", "1e", "x", "", "[1]"])
def test_a_mistake_anywhere_in_many_runs_of_numbers_is_placed(index, mistake):
    start = f"{{name: '', photo: [{'1, ' * index}"
    error = refusal(Animal, f"{start}{mistake}, {'1, ' * (60_000 - index)}]}}")
    assert (error.path, error.offset) == (f"$.photo[{index}]", len(start))


@pytest.mark.parametrize("end", ["", "0x1]}", "/* a */ 1]}"])
def test_an_odd_end_does_not_make_each_number_before_it_a_token(end):
    assert len(reader._Tokens(f"{{photo: [{'1, ' * 100_000}{end}").items) < 30


def test_numbers_without_brackets_are_not_skipped_as_a_value():
    text = f"{{name: '', wings: {'1, ' * 100}}}"
    assert "expected '['" in str(refusal(Animal, text, skip_unknown=True))


def test_a_long_text_of_numbers_is_read_in_pieces(monkeypatch):
    photo, lengths, parse = bytes(range(256)) * 16_000, [], json.JSONDecoder.decode
    text = json.dumps({"name": "", "photo": list(photo)})
    monkeypatch.setattr(
        json.JSONDecoder, "decode", lambda self, t: lengths.append(len(t)) or parse(self, t)
    )
    with engines.using("python"):
        assert fb.from_json(Animal, text).photo == photo
    assert max(lengths) < 100_000


def test_errors_in_plain_data_have_no_offset():
    with pytest.raises(fb.DecodeError, match=r"^\$\.mother: expected a string as a key") as caught:
        fb.from_dict(Animal, {"name": "", "mother": {1: 2}})
    assert caught.value.offset is None


def test_a_unions_keys_come_in_any_order():
    backwards = dict(reversed(OTTER.items()))
    apart = dict(sorted(OTTER.items(), key=lambda entry: entry[0].endswith("_type")))
    assert fb.from_json(Animal, json.dumps(backwards)) == fb.from_dict(Animal, apart) == otter()


def test_two_fields_of_one_union_keep_their_own_tags():
    cls = root_of(
        "table A {} table B {} union U {A, B} table R {p: U; q: U (required);} root_type R;"
    )
    value = fb.from_json(cls, "{p_type: A, q_type: B, p: {}, q: {}}")
    assert (value.p.tag, value.q.tag) == ("A", "B")
    assert refusal(cls, "{q_type: A}").path == refusal(cls, "{}").path == "$.q"
    assert refusal(cls, "{q: {}}", skip_unknown=True).path == "$.q"


def test_a_value_that_flatc_drops_for_lack_of_a_tag_is_dropped_only_on_request():
    schema = "table A {} union U {A} table R {p: U; q: U;} root_type R;"
    cls, text = root_of(schema), "{p_type: A, p: {}, q: {}}"
    assert "q_type must say which member" in str(refusal(cls, text))
    expected = fb.decode(cls, flatc.to_binary(schema, text))
    assert fb.from_json(cls, text, skip_unknown=True) == expected


def test_unknown_keys_are_skipped_on_request():
    text = "{name: 'n', wings: {kind: FEATHERED, span: [nan]}, toy_type: 9, toy: {}}"
    expected = Animal(name="n", toy=Toy(fb.UnknownMember(9)))
    assert fb.from_json(Animal, text, skip_unknown=True) == expected


@pytest.mark.parametrize("tail", ["1}", "[1 2]}"])
def test_odd_keys_do_not_garble_the_message(tail):
    message = str(refusal(Animal, f'{{"\\u001b[2J{"x" * 100_000}": {tail}'))
    assert message.isprintable()
    assert len(message) < 300


@pytest.mark.parametrize("tail", ["", "// é"])
def test_files_as_editors_save_them(tail):
    text = json.dumps(OTTER, indent="\t", ensure_ascii=False).replace("\n", "\r\n") + tail
    for saved in (
        text.encode(),
        text.encode("utf-8-sig"),
        f"\ufeff{text}",
        bytearray(text, "utf-8"),
    ):
        assert fb.from_json(Animal, saved) == otter()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "cp1252"])
def test_another_encoding_is_named_as_the_cause(encoding):
    assert "save it as UTF-8" in str(refusal(Animal, '{"name": "é"}'.encode(encoding)))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_without_a_mark_is_named_too(encoding):
    assert "as UTF-8" in str(refusal(Animal, '{"name": ""}'.encode(encoding)))


@pytest.mark.parametrize("opener", ["[", '{"mother":', "{mother:"])
def test_nesting_past_the_limit_is_named_as_the_cause(opener):
    text = '{"mother":' + opener * 20_000
    assert "Limits(max_depth=64)" in str(refusal(Animal, text))
    assert "too deep" in str(refusal(Animal, text, limits=fb.Limits(max_depth=10**6)))


ANY_JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=3)
    | st.sampled_from(["CALM", "note", "point", "1", "-nan", "Mood.WARY"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["name", "x", "y"]), inner)
    ),
    max_leaves=5,
)


def outcome(text):
    try:
        return repr(fb.from_json(Animal, text))
    except fb.DecodeError as error:
        return error.path, error.offset


@settings(max_examples=300)
@given(st.sampled_from(list(OTTER)), ANY_JSON)
def test_both_parsers_agree_and_what_they_accept_can_be_written(key, value):
    text = json.dumps({**OTTER, key: value})
    assert outcome(text) == outcome(f"{text} // relaxed")
    with contextlib.suppress(fb.DecodeError):
        read = fb.from_json(Animal, text)
        assert repr(fb.from_json(Animal, fb.to_json(read))) == repr(read)


@settings(max_examples=300)
@given(st.integers(0, 800), st.integers(0, 3), st.text("{}[]\"',:\\/*-.0ex( \n", max_size=3))
def test_damaged_text_gives_a_value_or_an_error_with_a_place(start, removed, inserted):
    text = json.dumps(OTTER)
    text = text[:start] + inserted + text[start + removed :]
    result = outcome(text)
    assert isinstance(result, str) or 0 <= result[1] <= len(text)


def test_a_comment_must_be_utf8_too_and_saving_it_so_helps():
    text = '{name: "x"} // café'
    assert "column 19: the text is not UTF-8 (byte 0xe9)" in str(
        refusal(Animal, text.encode("latin-1"))
    )
    assert fb.from_json(Animal, text.encode()) == Animal(name="x")


@pytest.mark.parametrize(
    "text", ['{name: "x"} /* open', '{name: "x", /* open legs: 1}', '{"name": "x"} /* a */ /*/']
)
def test_a_comment_that_is_never_closed_is_refused(text):
    assert "a comment that is never closed" in str(refusal(Animal, text))
