"""What flatc generates for a portable export compiles, in C++, Java, Go and Python."""

import keyword
import random
import re

import hypothesis
import pytest

import reflectfb as fb
from reflectfb._type_tables.names import CPP_KEYWORDS
from reflectfb.strategies._schema_texts import Feature, schema_texts

from ..support import flatc
from .compilers import compile_all
from .judging import corpus_schema

pytestmark = [pytest.mark.one_engine, pytest.mark.large]

EVERYTHING = """
    namespace zz;
    enum Zze : byte { Zza, Zzb = 100 }
    enum Zzf : ubyte (bit_flags) { Zza }
    struct Zzs { zza: byte; zzb: Zze; zzc: long; }
    table Zzk { zza: string (key); }
    table Zzl { zza: int (key); zzb: int = null; zzc: double = nan; }
    union Zzu { Zzk, Zzl }
    table Zzt {
      zza: [ubyte]; zzb: [Zzk]; zzc: [Zzs]; zzd: Zzu; zzg: [string]; zzh: Zzs; zzi: [float];
      zzj: [ubyte] (nested_flatbuffer: "Zzk"); zzm: [ubyte] (flexbuffer);
    }
    root_type Zzt; file_identifier "ABCD"; file_extension "x";
"""
# Keywords, macros and inherited members, which need not appear in the generated code.
MORE_WORDS = """
    chan defer fallthrough func go interface map package range select type var main init len new
    make cap append error any rune uint uintptr float32 float64 int16 uint16 uint32 uint64 int64
    abstract assert boolean extends final finally implements instanceof native strictfp super
    throws transient record sealed permits yield hashCode toString getClass notify notifyAll wait
    clone finalize equals getByteBuffer Object Integer Long Float Double Math System Override java
    NULL EOF errno stdin stdout linux unix offsetof alloca typeof major minor std FILE BUFSIZ NAN
    INFINITY INT_MAX BIG_ENDIAN EINVAL time index log link signal random system read clock div y1
    GetField GetPointer GetStruct GetOptional CheckField SetField VerifyField GetVTable data_ self
    consteval constinit char8_t None True print object np Foo_test Foo_linux _x _X x_ __x _ a1 A_b
"""

# The text between < and > is repeated for each word, with the word for # and a number for @.
FIELDS = """
    namespace $; enum Zze : byte { A } struct Zzs { zza: int; } table Zzk { zza: int (key); }
    struct Zz1 { <#: int;> zzz: byte; } struct Zz2 { <#: Zzs;> zzz: Zze; }
    table Zz3 { <#: int;> zzy: long; zzz: string (key); } table Zz4 { <#: Zze;> zzz: Zze = null; }
    table Zz5 { <#: string;> zzz: Zzk; } table Zz6 { <#: [Zzk];> zzz: Zzs; }
"""
USER = "table Zzu { <zza@: #;> zzb: string (key); zzc: [ubyte]; zzd: [Zzu]; zze: double = inf; }"
ROLES = {
    "field": FIELDS,
    "union field": "namespace $; table Zzk {} union Zzu { Zzk } table Zzt { <#: Zzu;> }",
    "key": "namespace $; <table Zz@ { #: string (key); }>",
    "member": "namespace $; table Zzk {} enum Zze : int { <#,> } union Zzu { <#: Zzk,> }",
    "table": "namespace $; <table # { zza: int (key); }> union Zzv { <Zz@: #,> } " + USER,
    "struct": "namespace $; <struct # { zza: int; }> struct Zzs { <zza@: #;> } " + USER,
    "enum": "namespace $; <enum # : int { Zza }> struct Zzs { <zza@: #;> } " + USER,
    "global table": "<table # {}> table $ { <zza@: #;> }",
    "inner namespace": "<namespace $.#; table Zzk { zza: int (key); }> "
    "namespace $.zzy; table Zzt { <zza@: $.#.Zzk; zzb@: [$.#.Zzk];> }",
    "outer namespace": "<namespace #; table Zzk { zza: int (key); }> "
    "namespace $; table Zzt { <zza@: #.Zzk; zzb@: [#.Zzk];> }",
}
DOCS = (
    "a */ b",
    "/* a",
    "/ a *",
    r"C:\users\\u",
    "a \\",
    "a ??/ ",
    '"""',
    "é\ufeff",
    "@deprecated",
)


def awkward_words():
    files = flatc.generate(EVERYTHING, "--cpp", "--java", "--go", "--python")
    code = re.sub(r"(//|#).*", "", b"\n".join(files.values()).decode())
    unqualified = re.findall(r"(?<![\w.])(?<!::)[A-Za-z_]\w*", code)
    found = {word for word in unqualified if "zz" not in word.lower()}
    return sorted({*found, *MORE_WORDS.split(), *CPP_KEYWORDS, *keyword.kwlist})


def portable(text):
    try:
        return fb.parse_schema(text).to_fbs(portable=True)
    except fb.SchemaError:
        return None


def assert_compile(texts, folder):
    failures = compile_all(texts, folder)
    assert not failures, "\n".join(
        f"{folder}/case{index}.fbs, {language}:\n{messages}"
        for index, by_language in failures.items()
        for language, messages in by_language.items()
    )


def filled(role, words, scope):
    def repeated(part):
        return " ".join(part[1].replace("#", w).replace("@", str(i)) for i, w in enumerate(words))

    return re.sub("<(.*?)>", repeated, ROLES[role]).replace("$", scope)


@pytest.mark.parametrize("role", ROLES)
def test_each_awkward_word_compiles_or_is_refused(role, tmp_path):
    words = awkward_words()
    accepted = [word for word in words if portable(filled(role, [word], "zz"))]
    assert len(accepted) > 50
    # Words go into one schema to save time, but apart from any that they could clash with.
    groups = []
    for word in accepted:
        stem = word.lower().replace("_", "")
        free = (g for g in groups if len(g) < 100 and not any(stem in s or s in stem for s in g))
        if (group := next(free, None)) is None:
            groups.append(group := {})
        group[stem] = word
    texts = [filled(role, group.values(), f"zz{index}") for index, group in enumerate(groups)]
    exports = [fb.parse_schema(text).to_fbs(portable=True) for text in texts]
    is_global = role in ("global table", "outer namespace")
    assert_compile(exports if is_global else ["".join(exports)], tmp_path)


def with_awkward_names(text, words, chance):
    """Rename some types, fields, members and namespaces, at times after one another."""
    names = sorted(
        set(re.findall(r"\b(?:(?:Root|Table|Enum|Struct|Union|M|alias|field)\d+)\b", text))
    )
    patterns = "*_length *_bytes *_offset *_vector mutate_* has_* *_ _* *Builder Create* *Start *M0"
    for name in chance.sample([*names, "app", "parts", "other"], 3):
        derived = chance.choice(patterns.split()).replace("*", chance.choice(names))
        new = chance.choice([chance.choice(words), derived, chance.choice(names).upper(), "app"])
        renamed = re.sub(rf"\b{name}\b", new, text)
        text = renamed if portable(renamed) else text
    place = r"^(?=(table|struct|enum|union) |  \w)"
    return re.sub(place, lambda _: f"///{chance.choice(DOCS)}\n", text, flags=re.MULTILINE)


def test_random_schemas_with_awkward_names_and_docstrings(tmp_path):
    words, chance, exports = awkward_words(), random.Random(0), {}
    unsupported = frozenset({Feature.WIDE_TAGS, Feature.FAR_OFFSETS, Feature.NOT_IN_GO})

    @hypothesis.settings(max_examples=60, derandomize=True, database=None)
    @hypothesis.given(schema_texts(unsupported))
    def collect(text):
        exports[portable(with_awkward_names(text, words, chance))] = None

    collect()
    texts = list(filter(None, exports))
    assert len(texts) > 25
    assert_compile(texts, tmp_path)


def test_declared_and_real_schemas(tmp_path):
    from examples.orders.second import Receipt

    @fb.table
    class Switches:
        """Ends a comment: */"""

        labels: dict[bool, str]
        weights: dict[float, int]
        largest: fb.uint64 = 2**64 - 1
        smallest: int = -(2**63)

    real = map(corpus_schema, ("tflite/schema.fbs", "mnn/current/MNN.fbs"))
    schemas = [fb.schema_of(Switches), fb.schema_of(Receipt), *real]
    assert_compile([schema.to_fbs(portable=True) for schema in schemas], tmp_path)
