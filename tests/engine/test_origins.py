"""Unknown content goes with an instance and its copies, whatever kind of class it has."""

import copy
import dataclasses
import functools
import gc
import pickle
import sys
from typing import Generic, TypeVar

import attrs
import pytest

import reflectfb as fb
from reflectfb._runtime.origins import LISTED

from ..support.sample import Tag
from ..support.versions import Job, Member, NewJob, NewLead, NewMember, kept_source, new_job

T = TypeVar("T")
SENT = fb.encode(NewMember(name="ann", rank=1, token="secret"))


@fb.table(frozen=True, cache_hash=True)
class Frozen:
    name: str
    rank: fb.int32 = 0


@fb.table(gc=False, weakref_slot=False)
class Uncollected:
    name: str
    rank: fb.int32 = 0


@fb.table
class Named:
    name: str


@fb.table
class Inherited(Named):
    rank: fb.int32 = 0


@fb.table
class Box(Generic[T]):
    name: T
    rank: fb.int32 = 0


@fb.table
class Cached:
    name: str
    rank: fb.int32 = 0

    @functools.cached_property
    def loud(self):
        return self.name.upper()


@fb.table
class Forgiving:
    name: str
    rank: fb.int32 = 0

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return "anything"


@attrs.define
class Undecorated:
    name: str
    rank: fb.int32 = 0


@dataclasses.dataclass
class Data:
    name: str
    rank: fb.int32 = 0


@dataclasses.dataclass(slots=True, frozen=True)
class Slotted:
    name: str
    rank: fb.int32 = 0


@dataclasses.dataclass
class OwnCopies:
    name: str
    rank: fb.int32 = 0

    def __copy__(self):
        return OwnCopies(self.name, self.rank)

    def __reduce__(self):
        return OwnCopies, (self.name, self.rank)


LOADED = fb.parse_schema("table Member { name: string; rank: int; } root_type Member;").root
DECLARED = [Member, Frozen, Uncollected, Inherited, Box[str], Cached, Forgiving]
every_class = pytest.mark.parametrize(
    "cls", [*DECLARED, LOADED, Undecorated, Data, Slotted, OwnCopies]
)


def pickled(value, protocol=None):
    return pickle.loads(pickle.dumps(value, protocol))


def token_of(member):
    return fb.decode(NewMember, fb.encode(member)).token


@every_class
def test_copies_keep_what_is_unknown(cls):
    copiers = [copy.copy, copy.deepcopy, pickled, lambda value: pickled(value, 2), fb.evolve]
    copiers += [copy.replace] if sys.version_info >= (3, 13) else []
    for make_copy in copiers:
        member = make_copy(make_copy(fb.decode(cls, SENT)))
        gc.collect(0)
        assert fb.encode(member) == SENT
    changed = fb.decode(NewMember, fb.encode(fb.evolve(member, rank=2)))
    assert changed == NewMember(name="ann", rank=2, token="secret")


@every_class
def test_nothing_shows_and_a_constructed_instance_has_nothing(cls):
    member, built = fb.decode(cls, SENT), cls(name="ann", rank=1)
    library = attrs if attrs.has(type(member)) else dataclasses
    assert (member, repr(member), fb.to_json(member)) == (built, repr(built), fb.to_json(built))
    assert library.asdict(member) == {"name": "ann", "rank": 1}
    assert vars(member) == vars(built) if type(member).__dictoffset__ else True
    assert token_of(built) is None
    if cls != Box[str]:
        assert token_of((attrs.evolve if library is attrs else dataclasses.replace)(member)) is None


@every_class
def test_dropping_affects_no_earlier_copy(cls):
    member = fb.decode(cls, SENT)
    earlier = copy.copy(member)
    assert fb.drop_unknown(member) is member
    assert [*map(token_of, (member, pickled(member), earlier))] == [None, None, "secret"]


@pytest.mark.parametrize("cls", [Uncollected, Data, Slotted])
def test_a_source_is_freed_with_its_instances_and_no_new_one_inherits_it(cls):
    buffer = bytes(bytearray(SENT))
    gc.collect()
    before = sys.getrefcount(buffer), len(LISTED)
    for _ in range(200):
        assert kept_source(fb.decode(cls, buffer)).data is buffer
        assert kept_source(cls(name="new")) is None
    assert len(LISTED) < before[1] + 10
    gc.collect()
    assert (sys.getrefcount(buffer), len(LISTED)) == before


def test_an_instance_without_room_for_an_origin_is_still_finalized_once():
    names = []

    @attrs.define(weakref_slot=False)
    class Parting:
        name: str

        def __del__(self):
            names.append(getattr(self, "name", None))

    gc.collect()
    before = len(LISTED)
    member = fb.decode(Parting, SENT)
    assert fb.encode(member) == SENT
    del member
    gc.collect()
    assert (names.count("ann"), len(LISTED)) == (1, before)


@pytest.mark.parametrize(("identifier", "field_id"), [("ET12", 4), ("FT01", 1)])
def test_a_writable_buffer_keeps_a_tail_that_its_format_addresses(identifier, field_id):
    others = " ".join(f"other{n}: int;" for n in range(field_id))
    root = fb.parse_schema(f"""
        table Segment {{ offset: ulong; size: ulong; }}
        table Root {{ {others} segments: [Segment]; }}
        root_type Root; file_identifier "{identifier}";
    """).root
    plain = fb.from_dict(root, {"segments": [{"offset": 128, "size": 7}]})
    front = bytearray(fb.encode(plain, identifier="NONE"))
    data = (front[:4] + identifier.encode() + front[8:]).ljust(128, b"\0") + b"weights"
    assert kept_source(fb.decode(root, data, copy=False)).data == data
    assert kept_source(fb.decode(root, data)).lost_tail


def test_the_hidden_slot_leaves_a_class_as_it_was_written():
    assert not hasattr(Member, "__getattr__")
    assert fb.decode(Cached, SENT).loud == "ANN"
    assert fb.decode(Forgiving, SENT).missing == "anything"
    assert [field.name for field in attrs.fields(Inherited)] == ["name", "rank"]


def test_a_pickle_holds_the_source_once_and_parts_of_two_pickles_fit_together():
    sent = new_job()
    job = fb.decode(Job, fb.encode(sent))
    assert pickle.dumps(job).count(b"the secret") == 1
    assert kept_source(copy.deepcopy(job)) is kept_source(job)
    rebuilt = pickled(job)
    rebuilt.members = [pickled(member) for member in job.members]
    rebuilt.members[1].rank = sent.members[1].rank = 7
    assert fb.decode(NewJob, fb.encode(rebuilt)) == sent


def test_stored_pickles_load():
    from_0_2_0 = bytes.fromhex(
        "8004953e000000000000008c1474657374732e737570706f72742e73616d706c65948c035461679493942981"
        "947d94288c046e616d65948c0178948c06776569676874944b0575622e"
    )
    with_a_source_from_0_3_0 = bytes.fromhex(
        "800495ff000000000000008c1a7265666c65637466622e5f72756e74696d652e6f726967696e73948c115f6d"
        "6164655f776974685f6f726967696e9493948c07636f7079726567948c0a5f5f6e65776f626a5f5f9493948c"
        "1474657374732e737570706f72742e73616d706c65948c0354616794939485948c1a7265666c65637466622e"
        "5f72756e74696d652e736f7572636573948c0a5f756e7069636b6c65649493942843200c0000000000060008"
        "000400060000000400000001000000780000007461696c9468084b0c4b004b404b408c067374726963749487"
        "94888989749452944b0c4b008794879452947d94288c046e616d65948c0178948c06776569676874944b0575"
        "622e"
    )
    plain = fb.encode(Tag(name="x"))
    assert fb.encode(pickle.loads(from_0_2_0)) == plain
    assert fb.encode(pickle.loads(with_a_source_from_0_3_0)) == plain + b"tail"


def test_an_unknown_member_survives_a_copy_and_is_dropped_as_none():
    buffer = fb.encode(NewJob(title="t", lead=NewLead("a motto")))
    job = fb.decode(Job, buffer)
    assert fb.encode(copy.deepcopy(job)) == fb.encode(pickled(job)) == buffer
    assert fb.drop_unknown(job) == Job(title="t")


def test_dropping_below_the_root_leaves_the_rest():
    sent = new_job()
    job = fb.decode(Job, fb.encode(sent))
    fb.drop_unknown(job.members)
    written = fb.encode(job)
    sent.members[0].token = sent.members[1].token = None
    assert fb.decode(NewJob, written) == sent
    assert b"ann's" not in written


def test_a_twin_class_brings_its_fields_and_takes_no_other_tables():
    sent = new_job()
    job = fb.decode(Job, fb.encode(sent))
    twin = fb.parse_schema(fb.schema_of(Member).to_fbs())["Member"]
    job.members[0] = twin(name="ann", rank=1001)
    sent.members[0].token = None
    assert fb.decode(NewJob, fb.encode(job)) == sent


def test_a_view_evolves_into_an_instance_and_cannot_be_dropped_from():
    view = fb.view(Member, SENT)
    assert token_of(fb.evolve(view, rank=2)) == "secret"
    with pytest.raises(TypeError, match="materialize"):
        fb.drop_unknown(view)
    with pytest.raises(TypeError, match="got int"):
        fb.evolve(1)
