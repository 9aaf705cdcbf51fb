import gzip
import os
import signal

import attrs
import pytest

import reflectfb as fb

from ..declare.orders import Order, order
from ..logs.records import Tick, records, ticks, with_bad_text
from ..support import sample
from ..support.outside import library
from ..support.sample import Animal

arrow = library("reflectfb.arrow")
dask = library("dask")
distributed = library("distributed")

pytestmark = pytest.mark.one_engine

VALUES = ticks(300)
RECORDS = records(VALUES)
SCHEMA = 'table Tick { number: int; text: string; } root_type Tick; file_identifier "TICK";'


@pytest.fixture
def paths(tmp_path):
    """A large log, an empty one and a small one."""
    parts = {"a.bin": RECORDS[:290], "b.bin": [], "c.bin": RECORDS[290:]}
    for name, part in parts.items():
        (tmp_path / name).write_bytes(b"".join(part))
    return [tmp_path / name for name in parts]


@pytest.fixture
def in_process():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # Even with no dashboard the scheduler serves HTTP, by default on every interface.
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, processes=True, scheduler_kwargs=http, **options
        ) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    with dask.config.set(scheduler=cluster):
        yield cluster


def test_large_logs_are_split_and_all_rows_keep_their_order(paths, in_process):
    frame = arrow.to_dask(Tick, paths, partition_size=paths[0].stat().st_size // 4 + 1)
    assert (frame.npartitions, len(frame)) == (6, 300)
    assert frame.compute().to_dict("records") == list(map(attrs.asdict, VALUES))
    assert len(arrow.to_dask(Tick, paths[0].with_name("[bc].bin"))) == 10


def test_only_the_columns_used_are_read(paths, in_process):
    paths[2].write_bytes(with_bad_text(RECORDS[5])[0])
    frame = arrow.to_dask(Tick, paths)
    assert frame[frame.number > 288].number.sum().compute() == 289
    with pytest.raises(fb.DecodeError, match=r"\$\.text: in .*c\.bin, in record 0, an offset"):
        frame.compute()
    assert len(arrow.to_dask(Tick, paths, on_error=id).compute()) == 290


def test_columns_of_every_type(tmp_path, in_process):
    path = tmp_path / "log.bin"
    path.write_bytes(b"".join(records([sample.otter(), Animal(name="b", mood=9)] * 2)))
    columns = ["mood", "age", "tags", "toy", "home", "mother.name"]
    frame = arrow.to_dask(Animal, path, columns=columns, partition_size=300)
    counts = frame.groupby("mood", observed=True).age.count().compute()
    assert counts.to_dict() == {"ANGRY": 2, "9": 0}
    assert frame["mother.name"].dropna().compute().tolist() == ["mum", "mum"]
    assert frame.compute().tags[0].tolist()[0][1] == {"name": "b", "weight": 1}

    path.write_bytes(fb.encode(order(), size_prefixed=True) * 2)
    frame = arrow.to_dask(Order, path, partition_size=300)
    assert frame[frame.version == 4].compute().due.tolist() == [order().due] * 2


def test_paths_that_name_nothing_are_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"No file has this name or matches it"):
        arrow.to_dask(Tick, tmp_path / "*.bin")
    with pytest.raises(ValueError, match="at least one path"):
        arrow.to_dask(Tick, [])


def test_a_cluster_reads_declared_local_and_loaded_classes(paths, client):
    @fb.table(identifier="TICK")
    class Local:
        number: fb.int32 = 0

    assert len(set(client.run(os.getpid).values()) - {os.getpid()}) == 2
    for cls in (Tick, Local, fb.parse_schema(SCHEMA).root):
        frame = arrow.to_dask(cls, paths, partition_size=2000)
        assert frame.npartitions > 6
        assert frame.number.sum().compute() == sum(range(300))


def test_a_cluster_reports_a_damaged_record(paths, client):
    paths[0].write_bytes(b"".join(RECORDS[:290])[:-1])
    with pytest.raises(fb.DecodeError, match=r"a\.bin, in record 289, the stream is cut"):
        arrow.to_dask(Tick, paths, partition_size=2000).compute()


def test_a_cluster_finishes_when_a_worker_is_killed_midway(paths, client, tmp_path):
    victim_file = tmp_path / "victim"

    def die_once(part):
        """The worker that first meets the middle of the data ends there, with all its results."""
        if 150 in part.number.tolist() and not victim_file.exists():
            victim_file.write_text(str(os.getpid()))
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return part

    before = set(client.run(os.getpid).values())
    frame = arrow.to_dask(Tick, paths, partition_size=1000)
    result = frame.map_partitions(die_once, meta=frame._meta).compute()
    assert result.to_dict("records") == list(map(attrs.asdict, VALUES))
    assert int(victim_file.read_text()) in before - set(client.run(os.getpid).values())


def test_a_log_that_is_written_anew_is_not_taken_for_the_old_one(paths, client):
    old = arrow.to_dask(Tick, paths[0])
    kept = old.persist()
    assert kept.number.min().compute() == 0
    changed = [*RECORDS[:150], *records([Tick(-1, VALUES[150].text)]), *RECORDS[151:290]]
    paths[0].write_bytes(b"".join(changed))
    assert arrow.to_dask(Tick, paths[0]).persist().number.min().compute() == -1
    with pytest.raises(fb.DecodeError, match="was replaced"):
        old.number.max().compute()


def test_parts_of_a_log_with_crashes_have_all_its_whole_records(paths, in_process):
    paths[0].write_bytes(b"".join(r[:21] if n % 50 == 7 else r for n, r in enumerate(RECORDS)))
    frame = arrow.to_dask(Tick, paths[0], partition_size=700, on_error=id)
    assert frame.number.compute().tolist() == [n for n in range(300) if n % 50 != 7]


def test_a_pattern_of_urls_and_compressed_files(tmp_path, in_process):
    system, data = library("fsspec").filesystem("memory"), b"".join(RECORDS)
    system.pipe({f"/{tmp_path.name}/a.bin": data, f"/{tmp_path.name}/b.gz": gzip.compress(data)})
    frame = arrow.to_dask(Tick, f"memory://{tmp_path.name}/*", partition_size=len(data) // 2 + 1)
    assert (frame.npartitions, frame.number.compute().tolist()) == (3, list(range(300)) * 2)
    system.rm(tmp_path.name, recursive=True)
