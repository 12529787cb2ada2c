"""The Lua parser and encoder, against Python's."""

import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.gateway.lua import Refused
from tests.gateway.strategies import json_values

PIECES = [
    *(b"{", b"}", b"[", b"]", b",", b":", b'"', b"\\", b" ", b"\n", b"\0", b"-", b"+", b"."),
    *(b"0", b"1", b"e", b"e999", b"0x1", b"true", b"null", b"NaN", b"Infinity", b'"a":'),
    *(b"\\u", b"\\ud83d", b"\\ude00", b"\xff", b"\xc0\x80", b"\xed\xa0\x80", b"\xe2\x82"),
]
INVALID = object()


def finite(text):
    if not math.isfinite(float(text)):
        raise ValueError(text)
    return float(text)


def whole_characters(pairs):
    json.dumps(pairs, ensure_ascii=False).encode()
    return dict(pairs)


def by_python(text):
    """Python's parser, without what it allows beyond RFC 8259 and UTF-8."""
    numbers = dict.fromkeys(("parse_int", "parse_float", "parse_constant"), finite)
    try:
        value = json.loads(text.decode(), object_pairs_hook=whole_characters, **numbers)
        return whole_characters([("", value)])[""]
    except ValueError:
        return INVALID


def by_lua(lua, text):
    try:
        return lua.reparse(text)
    except Refused:
        return INVALID


def assert_agrees(lua, text):
    ours, theirs = by_lua(lua, text), by_python(text)
    assert (ours is INVALID) == (theirs is INVALID)
    if ours is not INVALID:
        # As text, since True == 1.
        assert json.dumps(ours, sort_keys=True) == json.dumps(theirs, sort_keys=True)


@settings(max_examples=300)
@given(json_values(), st.booleans(), st.sampled_from([None, 2, "\t"]))
def test_any_json_reads_as_in_python(lua, value, escaped, indent):
    text = json.dumps(value, ensure_ascii=escaped, indent=indent).encode()
    assert by_python(text) is not INVALID
    assert_agrees(lua, text)


@settings(max_examples=500)
@given(json_values(), st.integers(0, 200), st.integers(0, 2), st.sampled_from([b"", *PIECES]))
def test_damaged_json_is_refused_exactly_when_python_refuses_it(lua, value, at, cut, piece):
    text = json.dumps(value).encode()
    at %= len(text)
    assert_agrees(lua, text[:at] + piece + text[at + cut :])


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=6))
def test_loose_tokens_are_judged_as_in_python(lua, pieces):
    assert_agrees(lua, b"".join(pieces))


def test_every_start_of_a_utf8_character_is_judged_as_in_python(lua):
    for first in range(0x80, 0x100):
        for second in (0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0):
            for rest in (b"", b"\x80", b"\xbf\xbf"):
                assert_agrees(lua, b'"' + bytes([first, second]) + rest + b'"')


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b'{"a": 1,}', "a key in double quotes was expected at byte 9"),
        (b"{'a': 1}", "a key in double quotes was expected at byte 2"),
        (b'{"a": "b\nc"}', "an unescaped line break"),
        (b'{"a": "C:\\docs"}', "an unknown escape at byte 10"),
        (b'{"a": [1', "a comma or ] was expected at its end"),
        (b'{"a": NaN}', "not finite"),
        (b'{"a": 1e999}', "too large to be finite"),
        (b"{} {}", "more text after the value"),
        ('{"a": "é"}'.encode("cp1252"), "not valid UTF-8 at byte 8"),
        ("{}".encode("utf-16"), "not valid UTF-8 at byte 1"),
    ],
)
def test_a_refusal_names_the_cause_and_the_place(lua, text, cause):
    with pytest.raises(Refused, match=cause):
        lua.reparse(text)
