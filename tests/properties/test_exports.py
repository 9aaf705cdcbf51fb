"""JSON, dicts and the exported schemas lose nothing."""

import json
import sys
import types
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import reflectfb as fb

from .cases import cases

pytestmark = pytest.mark.one_engine


def _refuse(constant):
    raise AssertionError(f"{constant} is not standard JSON")


@given(cases(), st.booleans())
def test_json_and_dicts(case, force_defaults):
    for value in case.values:
        text = fb.to_json(value, force_defaults=force_defaults)
        assert repr(fb.from_json(case.root, text)) == repr(value)
        plain = fb.to_dict(value, force_defaults=force_defaults)
        assert repr(fb.from_dict(case.root, plain)) == repr(value)
        assert json.loads(text, parse_constant=_refuse) == plain
        view = fb.view(case.root, fb.encode(value))
        assert fb.to_json(view, force_defaults=force_defaults) == text


def _through_python(schema):
    module = types.ModuleType("exported")
    with mock.patch.dict(sys.modules, exported=module):
        exec(schema.to_python(), vars(module))
        return fb.schema_of(module.Root1)


@pytest.mark.parametrize(
    "export",
    [
        pytest.param(lambda schema: fb.parse_schema(schema.to_fbs()), id="fbs"),
        pytest.param(lambda schema: fb.parse_schema(schema.to_bfbs()), id="bfbs"),
        pytest.param(_through_python, id="python"),
        pytest.param(lambda schema: fb.schema_of(schema.root), id="classes"),
    ],
)
@given(case=cases())
def test_an_exported_schema_means_the_same(export, case):
    exported = export(case.schema)
    assert fb.breaking_changes(exported, case.schema) == []
    assert fb.type_table(exported.root) == fb.type_table(case.root)
    for value in case.values:
        decoded = fb.decode(exported.root, fb.encode(value), strict=True)
        assert fb.to_json(decoded, force_defaults=True) == fb.to_json(value, force_defaults=True)
        assert fb.encode(decoded) == fb.encode(value)


@given(cases())
def test_saved_type_tables_load_again(case):
    table = fb.type_table(case.root)
    loaded = fb.TypeTable.from_data(json.loads(json.dumps(table.to_data())))
    assert loaded["Root1"] == table
