"""64-bit offsets, judged by generated C++, because flatc itself gets them wrong."""

import subprocess

import pytest

import reflectfb as fb

from ..support import flatc
from ..support.outside import corpus

SCHEMA = """
struct Leaf { a: int; b: double; }
table Big {
  far_vector: [ubyte] (offset64);
  a: int;
  far_string: string (offset64);
  big_bool_vector: [ubyte] (vector64);
  big_vector: [ubyte] (vector64);
  near_string: string;
  nested_root: [ubyte] (vector64, nested_flatbuffer: "Big");
  far_struct_vector: [Leaf] (offset64);
  big_struct_vector: [Leaf] (vector64);
}
root_type Big;
"""
READER = """
#include <cstdio>
#include <fstream>
#include "schema_generated.h"
int main(int argc, char **argv) {
  std::ifstream file(argv[1], std::ios::binary | std::ios::ate);
  std::vector<uint8_t> data(file.tellg());
  file.seekg(0).read((char *)data.data(), data.size());
  flatbuffers::Verifier::Options options;
  options.max_size = FLATBUFFERS_MAX_64_BUFFER_SIZE;
  flatbuffers::Verifier verifier(data.data(), data.size(), options);
  if (!(argc > 2 ? VerifySizePrefixedBigBuffer(verifier) : VerifyBigBuffer(verifier))) return 1;
  auto root = argc > 2 ? GetSizePrefixedBig(data.data()) : GetBig(data.data());
  auto big = root->big_vector();
  printf("%llu %d %s %s %g %d", (unsigned long long)big->size(), big->Get(big->size() - 1),
         root->far_string()->c_str(), root->near_string()->c_str(),
         root->big_struct_vector()->Get(0)->b(), root->nested_root_nested_root()->a());
}
"""


@fb.struct
class Leaf:
    a: fb.int32
    b: float


@fb.table
class Big:
    far_vector: bytes | None = fb.field(default=None, offset64=True)
    a: fb.int32 = 0
    far_string: str | None = fb.field(default=None, offset64=True)
    big_bool_vector: bytes | None = fb.field(default=None, vector64=True)
    big_vector: bytes | None = fb.field(default=None, vector64=True)
    near_string: str | None = None
    nested_root: "Big | None" = fb.field(default=None, vector64=True, nested=True)
    far_struct_vector: list[Leaf] | None = fb.field(default=None, offset64=True)
    big_struct_vector: list[Leaf] | None = fb.field(default=None, vector64=True)


def around(data):
    return Big(
        far_vector=b"",
        far_string="far",
        big_bool_vector=b"",
        big_vector=data,
        near_string="near",
        nested_root=Big(a=7, far_string="inner"),
        far_struct_vector=[Leaf(3, 4.0)],
        big_struct_vector=[Leaf(1, 2.5)],
    )


def read_in_cpp(buffer, folder, *arguments):
    path = folder / "big.bin"
    path.write_bytes(buffer)
    try:
        return subprocess.check_output([flatc.build(READER, SCHEMA), path, *arguments], text=True)
    finally:
        path.unlink()


@pytest.mark.parametrize("size_prefixed", [False, True])
def test_cpp_reads_ours(tmp_path, size_prefixed):
    value = around(b"\1\2\3")
    buffer = fb.encode(value, size_prefixed=size_prefixed)
    assert read_in_cpp(buffer, tmp_path, *["prefixed"][:size_prefixed]) == "3 3 far near 2.5 7"
    assert fb.decode(Big, buffer, strict=True, size_prefixed=size_prefixed) == value
    assert fb.view(Big, buffer, size_prefixed=size_prefixed).big_vector[-1] == 3


def test_we_read_the_reference_file():
    value = fb.decode(Big, corpus("flatbuffers/64bit/test_64bit.bin").read_bytes())
    assert (value.a, value.far_vector, value.big_vector) == (1234, b"\1\2\3", b"\5\6\7\x08")
    assert value.far_string.startswith("this is a far string")
    assert value.big_struct_vector == [Leaf(12, 3.456), Leaf(78, 9.10)]


@pytest.mark.large
def test_more_than_two_gibibytes(tmp_path):
    value = around(bytes(2**31) + b"\x09")
    buffer = fb.encode(value)
    assert read_in_cpp(buffer, tmp_path) == f"{2**31 + 1} 9 far near 2.5 7"
    assert fb.view(Big, buffer).big_vector[2**31] == 9
    is_equal = fb.decode(Big, buffer, strict=True) == value
    assert is_equal


def test_without_vector64_the_error_names_the_field():
    @fb.table
    class Small:
        weights: list[str] | None = None
        d: bytes

    # Untouched zeros take no memory, and the error comes before any copy.
    with pytest.raises(fb.EncodeError, match=r"^\$.d: .*2 GiB.*vector64=True"):
        fb.encode(Small(d=bytes(2**31 + 1)))
