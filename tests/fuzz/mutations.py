"""Changes that keep an input's grammar, so that fuzzing gets past the first checks."""

import re

import attrs

import reflectfb as fb

_TOKEN = re.compile(rb'"(?:[^"\\\n]|\\.)*"|[-+]?[\w.]+|\s+|.', re.DOTALL)
_INTEGERS = (0, 1, -1, 2, 3, 4, 8, 16, 17, 33, 64, 255, 256, 32764, 65535, 2**31, 2**63, 2**64 - 1)
_EXTREMES = (
    *(str(number).encode() for number in _INTEGERS),
    *(b"9" * 400, b"1e999", b"-0.0", b"1e-999", b"0x1p99999", b"nan", b"-inf", b"null", b"[]"),
    *(b"{}", b"NONE", b"None", b"self", b"__x__", b"_x_", b'""', rb'"\ud800"', rb'"\xff"', b"a.b"),
)


def change_tokens(text, donors, random):
    """Replace a token with a like one or an extreme one, or splice in a run of them."""
    own = _TOKEN.findall(text) or [b""]
    other = _TOKEN.findall(random.choice([text, random.choice(donors)])) or own
    at, start = random.randrange(len(own)), random.randrange(len(other))
    words = [index for index, token in enumerate(own) if _is_word(token)] or [0]
    match random.randrange(5):
        case 0:
            own[random.choice(words)] = random.choice(_EXTREMES)
        case 1 | 2:
            own[random.choice(words)] = random.choice([*filter(_is_word, other), b"x"])
        case 3:
            own[at : at + random.randrange(8)] = other[start : start + random.randrange(8)]
        case 4:
            own.insert(at, random.choice(b"".join(other).split(b"\n")))
    return b"".join(own)


def _is_word(token):
    return token[-1:].isalnum() or token.endswith(b'"')


def change_value(cls, buffer, random):
    """Change one field of what a buffer holds. One that cannot be rewritten stays as it is."""
    try:
        root = fb.decode(cls, buffer)
        places = list(attributes_within(root))
        owner, name = random.choice(places)
        old = getattr(owner, name)
        choices = [getattr(other, name) for other, same in places if same == name]
        if isinstance(old, bool):
            choices = [not old]
        elif isinstance(old, int):
            choices += [old + 1, old - 1] * 4 + list(_INTEGERS)
        elif isinstance(old, str):
            choices += [random.choice(_EXTREMES).decode() for _ in choices]
        elif isinstance(old, list):
            choices += [old[1:], old[:-1], old + old[:1], [], None]
        setattr(owner, name, random.choice(choices))
        return fb.encode(root)
    except fb.Error:
        return buffer


def attributes_within(value):
    """Each table and struct in a value, with each of its attributes' names."""
    if isinstance(value, fb.Union):
        yield from attributes_within(value.value)
    elif isinstance(value, list):
        for item in value:
            yield from attributes_within(item)
    elif attrs.has(type(value)):
        for attribute in attrs.fields(type(value)):
            yield value, attribute.name
            yield from attributes_within(getattr(value, attribute.name))
