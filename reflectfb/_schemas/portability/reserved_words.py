"""The names that flatc does not escape, though its code for a language cannot have them.

They are keywords, macros, and names that the generated code or its runtime uses itself. The
large test of portable exports compiles every other word of that code in each of these roles.
"""

from typing import Final

_CPP_ANYWHERE = """
    NULL EOF errno assert offsetof linux unix alloca typeof char8_t consteval constinit
    size_t int8_t uint8_t int16_t uint16_t int32_t uint32_t int64_t uint64_t
"""
_JAVA_KEYWORDS = """
    abstract assert boolean break byte case catch char class const continue default do double else
    enum extends false final finally float for goto if implements import instanceof int interface
    long native new null package private protected public return short static strictfp super switch
    synchronized this throw throws transient true try void volatile while _
"""


def _by_word(cpp: str = "", go: str = "", java: str = "", python: str = "") -> dict[str, list[str]]:
    languages: dict[str, list[str]] = {}
    for language, words in {"C++": cpp, "Go": go, "Java": java, "Python": python}.items():
        for word in dict.fromkeys(words.split()):
            languages.setdefault(word, []).append(language)
    return languages


TYPES: Final = _by_word(
    cpp=f"{_CPP_ANYWHERE} Table",
    java="String",
)

FIELDS: Final = _by_word(cpp=_CPP_ANYWHERE)
"""As a schema spells them."""

ACCESSORS: Final = _by_word(
    go="Init Table Builder", java="HashCode ToString Builder", python="Init Builder"
)
"""The names of fields in UpperCamelCase, which is how these languages tell them apart."""

MEMBERS: Final = _by_word(java="names")
"""Of enums and unions."""

NAMESPACES: Final = _by_word(cpp=_CPP_ANYWHERE)
"""For each part of a dotted name."""

OUTERMOST: Final = _by_word(cpp="")
"""For the first part of a full name, which shares a scope with the language's own library."""
