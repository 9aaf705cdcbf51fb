"""flatc's generated Python, and its generated C++ verifier."""

import subprocess
import types

import flatbuffers

import reflectfb as fb
from reflectfb._declare import layout_of
from tests.support import flatc

_TIMED_VERIFIER = """
#include <chrono>
#include <iostream>
#include <iterator>
#include "schema_generated.h"
int main() {
  std::string in(std::istreambuf_iterator<char>(std::cin), {});
  const char *volatile data = in.data();
  auto start = std::chrono::steady_clock::now();
  std::chrono::duration<double> spent{};
  long calls = 0;
  for (; spent.count() < 0.03; spent = std::chrono::steady_clock::now() - start) {
    for (int i = 0; i < 100; i++, calls++) {
      flatbuffers::Verifier verifier((const uint8_t *)data, in.size());
      if (!FUNCTION(verifier)) return 1;
    }
  }
  std::cout << spent.count() / calls;
}
"""


def python_source(schema):
    (source,) = flatc.generate(schema, "--python", "--gen-object-api", "--gen-onefile").values()
    return source


def python_module(cls):
    module = types.ModuleType("generated")
    exec(python_source(fb.schema_of(cls).to_fbs()), vars(module))
    return module


def pack(value, size):
    builder = flatbuffers.Builder(size)
    builder.Finish(value.Pack(builder))
    return builder.Output()


def cpp_verifier(cls, buffer):
    """A function that gives the seconds that one verification takes in C++."""
    root = layout_of(cls)
    function = f"{root.namespace.replace('.', '::')}::Verify{root.name}Buffer"
    program = flatc.build(_TIMED_VERIFIER.replace("FUNCTION", function), fb.schema_of(cls).to_fbs())
    return lambda: float(subprocess.check_output([program], input=buffer))
