"""The commands agree with each other and with the library, on schemas that nobody wrote."""

import hypothesis
from hypothesis import HealthCheck
from hypothesis import strategies as st

import reflectfb as fb
from reflectfb import strategies

# The fixtures hold nothing that one example could leave for the next.
settings = hypothesis.settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@settings
@hypothesis.given(strategies.schemas(), st.data())
def test_valid_buffers(cli, write, schema, data):
    source = ("-s", write("random.fbs", schema.to_fbs()))
    buffers = [data.draw(strategies.buffers(schema.root)) for _ in range(2)]
    files = [write(f"{index}.bin", buffer) for index, buffer in enumerate(buffers)]
    dumps = [cli("dump", *source, name) for name in files]
    hypothesis.assume(not any("FlexBuffer" in done.err or "NaN" in done.err for done in dumps))
    assert dumps[0].out == fb.to_json(fb.decode(schema.root, buffers[0])) + "\n"
    assert cli("dump", *source, files[0], "--max-elements", 10**6).out == dumps[0].out
    assert cli("diff", *source, *files).status == (dumps[0].out != dumps[1].out)
    assert cli("inspect", *source, files[0]).lines[1].split()[0] == f"{len(buffers[0]):,}"


@settings
@hypothesis.given(strategies.schemas(), st.data())
def test_damaged_buffers(cli, write, schema, data):
    source = ("-s", write("random.fbs", schema.to_fbs()))
    name = write("damaged.bin", data.draw(strategies.damaged(schema.root)))
    is_sound = cli("verify", *source, name).status == 0
    for command in (("inspect", "--html"), ("diff", name), ("dump",), ("dump", "--max-elements=1")):
        done = cli(*command, name, *source)
        assert done.status == (0 if is_sound else 2) or "FlexBuffer" in done.err
