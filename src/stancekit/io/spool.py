"""Tables parked on disk, so that an input is parsed once and memory stays flat."""

import tempfile
import weakref

import pyarrow as pa


def to_bytes(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return sink.getvalue()


def from_bytes(data: bytes) -> pa.Table:
    return pa.ipc.open_stream(data, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


class Spool:
    """The file has no name, so not even a killed process leaves posts behind."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(max_size=1 << 24)  # noqa: SIM115
        self._ends = [0]
        weakref.finalize(self, self._file.close)

    def add(self, data: pa.Buffer) -> int:
        self._file.seek(self._ends[-1])
        self._ends.append(self._ends[-1] + self._file.write(data))
        return len(self._ends) - 2

    def get(self, number: int) -> pa.Table:
        self._file.seek(self._ends[number])
        return from_bytes(self._file.read(self._ends[number + 1] - self._ends[number]))
