"""The comparing loop, and the edits that the engines write back without the Python writer."""

import copy
import random
import struct

import pytest

import reflectfb as fb
from reflectfb import _engine
from reflectfb._codec.sources import decode_with_origins, root_place
from reflectfb._runtime.options import DEFAULT_WRITE_OPTIONS

from ..support.engines import agreed
from ..support.handmade import entry_position, field_position, follow, patched
from ..support.versions import Job, Member, NewJob, NewMember, Note, Point, kept_source, new_job

NEWER = fb.encode(new_job())


def changes_of(root):
    source = kept_source(root)
    return _engine.active.compare(root_place(source), root, source)


def quickly(root):
    source = kept_source(root)
    arguments = source, DEFAULT_WRITE_OPTIONS, not source.surrounded
    return _engine.active.patch(root_place(source), root, *arguments)


def edited(job, edit):
    exec(edit, {"job": job, "Note": Note, "Point": Point, "Member": Member, "copy": copy})
    return job


SIMPLE = {
    "job.hops += 1": {1: True},
    "job.at.x = 2": {2: True},
    "job.title = 'short'": {0: True},
    "job.title = 'a much longer title, é'": {0: True},
    "job.members[1].rank = 0": {3: {1: {1: True}}},
    "job.members[0].name = 'annabel lee'": {3: {0: {0: True}}},
    "job.lead.member.rank = 9": {5: {1: True}},
    "job.note = Note(text='new', marks=[3])": {6: True},
    "job.sizes[1] = -1": {7: True},
    "job.sizes.append(8)": {7: True},
    "job.tags[1] = 'the second'": {8: {1: True}},
    "job.tags.append('three')": {8: True},
    "job.by_name['di'].rank = 4": {9: {0: {1: {1: True}}}},
}
OTHERS = {
    "job.members.reverse()": {3: {0: True, 1: True}},
    "job.members[0] = Member(name='ann', rank=1001)": {3: {0: True}},
    "job.members.pop()": {3: True},
    "job.by_name['al'] = job.by_name.pop('di')": {9: True},
    "job.note = None": {6: True},
    "job.lead = None": {5: True},
    "job.hops = 'x'": {1: True},
    "del job.title": {0: True},
}


@pytest.mark.parametrize("prefixed", [False, True])
@pytest.mark.parametrize("edit", SIMPLE)
def test_a_simple_edit_is_patched_alike_on_both_engines(edit, prefixed):
    buffer = fb.encode(new_job(), size_prefixed=prefixed)
    job = edited(fb.decode(Job, buffer, size_prefixed=prefixed), edit)
    assert changes_of(job) == SIMPLE[edit]
    written = fb.encode(job, size_prefixed=prefixed)
    assert agreed(lambda: quickly(job)) == ("value", repr(written))
    assert fb.decode(NewJob, written, size_prefixed=prefixed) == edited(new_job(), edit)
    assert len(written) <= len(buffer) + 96
    assert (len(written) - len(buffer)) % (8 if prefixed else 4) == 0


def first_hop():
    return fb.evolve(new_job(), hops=0, at=None)


@pytest.mark.parametrize("prefixed", [False, True])
@pytest.mark.parametrize("edit", SIMPLE)
def test_a_root_gains_fields_and_takes_later_edits(edit, prefixed):
    def relayed(buffer, edit):
        job = edited(fb.decode(Job, buffer, size_prefixed=prefixed), edit)
        return job, fb.encode(job, size_prefixed=prefixed)

    gain = "job.hops = 7; job.at = Point(1.5, False); job.title = 'the title of the next hop'"
    job, written = relayed(fb.encode(first_hop(), size_prefixed=prefixed), gain)
    assert agreed(lambda: quickly(job)) == ("value", repr(written))
    assert b"first title" not in written
    expected = edited(first_hop(), gain)
    for later in ("pass", edit, "job.members.pop(); job.note = job.at = None"):
        _, written = relayed(written, later)
        assert fb.decode(NewJob, written, size_prefixed=prefixed) == edited(expected, later)


@pytest.mark.parametrize("alignment", [8, 64, 256, 4096])
def test_a_root_that_gains_a_field_keeps_its_identifier_and_unknown_alignments(alignment):
    declared = 'table T { hops: int; %s } root_type T; file_identifier "HOPS";'
    old = fb.parse_schema(declared % "").root
    new = fb.parse_schema(declared % f"w: [ubyte] (force_align: {alignment});").root
    weights = b"weights!" * (alignment // 8)
    relay = fb.decode(old, fb.encode(new(w=weights)))
    relay.hops = 1
    written = fb.encode(relay)
    assert fb.decode(new, written) == new(hops=1, w=weights)
    assert written.index(weights) % alignment == 0


@pytest.mark.parametrize("edit", OTHERS)
def test_any_other_edit_is_reported_and_left_to_the_writer(edit):
    job = edited(fb.decode(Job, NEWER), edit)
    assert (changes_of(job), quickly(job)) == (OTHERS[edit], None)


def test_equal_values_and_copies_are_no_change():
    job = fb.decode(Job, NEWER)
    job.sizes, job.at, job.members = (5, 6, 7), Point(0.5, True), copy.deepcopy(job.members)
    assert changes_of(job) is None
    assert fb.encode(job) is NEWER


@pytest.mark.parametrize("title", ["x", "a much longer title"])
def test_what_is_replaced_is_gone(title):
    job = fb.decode(Job, NEWER)
    job.title, job.note = title, Note(text="new")
    written = quickly(job)
    assert b"irst title" not in written
    assert b"old note" not in written


def test_bits_that_decoding_loses_stay():
    at = field_position(NEWER, 2)
    odd = patched(NEWER, at, "IB3s", 0x7F800001, 7, b"pad")
    job = fb.decode(Job, odd)
    assert changes_of(job) is None
    job.at.seen = False
    assert fb.encode(job) == patched(odd, at + 4, "B", 0)


def test_text_that_was_replaced_in_reading_stays():
    damaged = NEWER.replace(b"first", b"f\xffrst")
    assert fb.encode(fb.decode(Job, damaged, errors="replace")) == damaged


def test_a_string_that_an_unknown_field_shares_is_not_cleared():
    member = fb.decode(Member, fb.encode(NewMember(name="same", token="same"), share=True))
    member.name = "other"
    assert quickly(member) is None


def test_a_table_that_two_paths_share_is_not_changed_for_both():
    sent = new_job()
    sent.members[1] = sent.members[0]
    job = fb.decode(Job, fb.encode(sent, share=True))
    job.members[0].rank = 5
    assert quickly(job) is None


def test_fields_that_overlap_do_not_change_each_other():
    @fb.table
    class Pass:
        hops: fb.int32 = 0
        admin: fb.int32 = 0

    buffer = fb.encode(Pass(hops=1, admin=1), force_defaults=True)
    (hops,) = struct.unpack_from("<H", buffer, entry_position(buffer, 0))
    crafted = fb.decode(Pass, patched(buffer, entry_position(buffer, 1), "H", hops) + b"tail")
    crafted.hops = 2
    assert quickly(crafted) is None


def test_a_known_number_is_not_taken_for_an_offset():
    at = field_position(NEWER, 1)
    job = fb.decode(Job, patched(NEWER, at, "i", follow(NEWER, field_position(NEWER, 0)) - at))
    job.title = "another title"
    assert fb.decode(NewJob, quickly(job)).title == "another title"


def test_a_table_of_a_document_is_not_written_as_a_new_one():
    other = fb.decode(Job, fb.encode(NewJob(title="t", note=Note(text="other"), secret="s")))
    job = fb.decode(Job, NEWER)
    job.note = other.note
    assert fb.decode(Job, quickly(job)).note == other.note
    job.note = decode_with_origins(root_place(kept_source(other))).note
    assert quickly(job) is None


def test_nothing_is_appended_after_a_tail():
    job = fb.decode(Job, NEWER + b"a footer")
    job.title = "short"
    assert quickly(job).endswith(b"a footer")
    job.title = "a much longer title"
    assert quickly(job) is None


@pytest.mark.one_engine
def test_damaged_buffers_are_patched_alike_and_rightly():
    rng, patches = random.Random(5), 0

    def relayed(buffer, edits):
        job = fb.decode(Job, buffer)
        for edit in edits:
            try:
                edited(job, edit)
            except (AttributeError, IndexError, KeyError, TypeError):
                continue
        if not kept_source(job):
            return None
        if written := quickly(job):
            assert fb.encode(fb.drop_unknown(fb.decode(Job, written))) == fb.encode(
                fb.drop_unknown(copy.deepcopy(job))
            )
        return changes_of(job), written

    for sound in [NEWER, fb.encode(first_hop())] * 130:
        buffer = bytearray(sound)
        buffer[rng.randrange(len(buffer) // 2) * 2] = rng.choice([0, 4, 8, 12, 16, 20, 40])
        edits = rng.sample(sorted(SIMPLE), 2)
        patches += "b'" in agreed(lambda b=bytes(buffer), e=edits: relayed(b, e))[1]
    assert patches > 50
