"""The names that flatc does not escape, though its code for a language cannot have them.

They are keywords, macros, and names that the generated code or its runtime uses itself. The large
test of portable exports compiles every other word of that code in each of these roles. Each table
maps a word to the languages that it breaks.
"""

import keyword
from typing import Final

from ..._type_tables.names import CPP_KEYWORDS

CPP_PATTERN: Final = r"_[A-Z_].*|_|FLATBUFFERS_.*|padding\d+_*|u?int\d+_t"
"""What C++ or the runtime keeps for itself, in any role."""

GO_SKIPS: Final = r"_.*|.+_(test|linux|darwin|windows|android|ios|js|wasm|arm|arm64|amd64|386)"
"""A type's name is that of its file, and Go compiles these files only for some targets."""

# The macros of a C library differ by platform, so these are only the likely ones.
_CPP = """
    NULL EOF NAN INFINITY BUFSIZ EINVAL INT_MAX BIG_ENDIAN LITTLE_ENDIAN errno assert offsetof
    alloca linux unix typeof char8_t consteval constinit size_t
"""
_CPP_TABLE_MEMBERS = """
    Builder FlatBuffersVTableOffset GetField GetOptional GetPointer GetStruct KeyCompareLessThan
    KeyCompareWithValue Verify VerifyField VerifyOffset VerifyOffsetRequired VerifyTableStart
"""
_C_LIBRARY = """
    FILE abs access clock clone div exit exp free index link log nan open pipe rand
    random read remove rename select signal sleep stat stdin stdout strcmp sync system time uint
    wait write y1
"""
_CPP_KEYWORDS = " ".join(CPP_KEYWORDS)
_PYTHON_KEYWORDS = " ".join(keyword.kwlist)
_GO_KEYWORDS = "chan defer fallthrough func go map range select struct type var"
"""Those that are not Java's too."""
_GO_NUMBERS = "byte int8 int16 int32 int64 uint16 uint32 uint64"
_GO_NAMES = f"""
    {_GO_NUMBERS} bool int float32 float64 string nil true false len new
    flatbuffers bytes math strconv buf n obj rcv x
"""
_GO_LOCALS = "bKey key middle o1 o2 obj1 obj2 offset span start tableOffset vectorLocation"
_JAVA_LITERALS = "true false null"
_JAVA_KEYWORDS = f"""
    abstract assert boolean break byte case catch char class const continue default do double else
    enum extends final finally float for goto if implements import instanceof int interface long
    native new package private protected public return short static strictfp super switch
    synchronized this throw throws transient try void volatile while notify {_JAVA_LITERALS}
"""
_JAVA_NAMES = """
    BaseVector BooleanVector ByteBuffer ByteOrder ByteVector Constants Double DoubleVector
    FlatBufferBuilder Float FloatVector IntVector Integer LongVector Override ShortVector String
    StringVector Struct SuppressWarnings UnionVector Vector java
    bb bb_pos builder j key o obj permits record sealed var yield
"""


def _by_word(cpp: str = "", go: str = "", java: str = "", python: str = "") -> dict[str, list[str]]:
    languages: dict[str, list[str]] = {}
    for language, words in {"C++": cpp, "Go": go, "Java": java, "Python": python}.items():
        for word in dict.fromkeys(words.split()):
            languages.setdefault(word, []).append(language)
    return languages


TYPES: Final = _by_word(
    cpp=f"{_CPP} {_CPP_KEYWORDS} {_CPP_TABLE_MEMBERS} Table Finish end fbb_ start_ std strcmp",
    go=f"{_GO_KEYWORDS} {_GO_NAMES} {_GO_LOCALS} init main",
    java=f"{_JAVA_KEYWORDS} {_JAVA_NAMES} com",
    python=f"{_PYTHON_KEYWORDS} Start End flatbuffers np object",
)

FIELDS: Final = _by_word(cpp=f"{_CPP} {_CPP_TABLE_MEMBERS} _fbb fbb_ builder_ strcmp")

KEY_FIELDS: Final = _by_word(cpp="o StringType")

UNION_FIELDS: Final = _by_word(cpp=_CPP_KEYWORDS)
"""flatc escapes these, but then misspells the accessor of the union's tag."""

FIELDS_BUT_NUMBERS: Final = _by_word(
    cpp="B verifier _f", go=f"{_GO_NUMBERS} flatbuffers", java="yield"
)
"""Only a plain number or a bool can have these names."""

ACCESSORS: Final = _by_word(
    go="Builder Init LookupByKey Table",
    java="""Builder Clone False Finalize GetByteBuffer GetClass HashCode Notify NotifyAll Null
    ToString True Wait""",
    python="Builder GetRootAs Init SizeOf",
)
"""The names of fields in UpperCamelCase, which is how these languages tell them apart."""

MEMBERS: Final = _by_word(java=f"names {_JAVA_LITERALS}")
"""Of enums and unions."""

NAMESPACES: Final = _by_word(
    cpp=f"{_CPP} {_CPP_KEYWORDS} flexbuffers std",
    go=f"{_GO_KEYWORDS} main internal vendor",
    java=_JAVA_KEYWORDS,
    python=_PYTHON_KEYWORDS,
)
"""For each part of a dotted name."""

OUTERMOST: Final = _by_word(
    cpp=f"""{_C_LIBRARY} {_CPP_TABLE_MEMBERS} flatbuffers flexbuffers Table CheckField SetField
    GetVTable data_""",
    go=f"{_GO_NAMES} init",
    java=f"{_JAVA_NAMES} Long Math Object System",
)
"""For the first part of a full name, which shares a scope with the language's own library."""
