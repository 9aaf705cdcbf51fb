"""What flatc generates for a schema, and what MNN's own generated code holds."""

import functools
import json
import tempfile
from pathlib import Path

import reflectfb as fb

from ..support import flatc, outside

NAMES = "--reflect-names"


@functools.cache
def header(schema, flag=NAMES):
    """One header with all the types of a schema, which is text or a path."""
    include = () if isinstance(schema, str) else ("-I", outside.corpus("flatbuffers/include_test"))
    (text,) = flatc.generate(schema, "--cpp", "--gen-all", flag, *include).values()
    return text.decode()


def load(*texts):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}_generated.h") for index in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text.encode())
        return fb.load_type_tables(*paths)


@functools.cache
def tables(schema, flag=NAMES):
    return load(header(schema, flag))


def mnn_headers(version, folder):
    """A header for each of MNN's schema files, as MNN ships them."""
    flatc.run("--cpp", NAMES, "-o", folder, *outside.corpus(f"mnn/{version}").glob("*.fbs"))
    return sorted(folder.glob("*.h"))


def caffe_facts():
    return json.loads(outside.fact("mnn_caffe_type_tables.json").read_text())


def as_fact(table):
    return {
        "sequence_type": table.sequence_type.name,
        "type_codes": [
            [code.base_type.name, code.is_repeating, code.sequence_ref] for code in table.type_codes
        ],
        "type_refs": [other.name for other in table.type_refs],
        "values": table.values and list(table.values),
        "names": table.names and list(table.names),
    }
