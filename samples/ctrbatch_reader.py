"""Reads CTR logs in this process, through libctrbatch. It needs only the standard library.

    table = pyarrow.table(Reader("day_0.gz", preset="dlrm-criteo"))
    frame = polars.DataFrame(Reader("clicks.csv", column=["price float", "tags ids"]))
    with Reader("day_0.gz", "day_1.gz", batch_size=512, shuffle=True) as reader:
        for batch in reader:  # of pyarrow
            ...

The library is the file that CTRBATCH_LIBRARY names, or else libctrbatch.so.0 on the loader's path.
"""

import ctypes
import os
import sys
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from ctypes import POINTER, byref, c_char, c_char_p, c_int, c_size_t, c_uint64, c_void_p, py_object
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

Word = str | bytes | float | os.PathLike[str]
Option = Word | Sequence[Word] | bool | None


class DataError(ValueError):
    """The input is bad. A failure of the system is an OSError."""


class UsageError(ValueError):
    """The options are."""


class InputWarning(UserWarning):
    """What the program would have printed as a warning, such as a row that was skipped."""


class _Error(ctypes.Structure):
    _fields_ = (
        ("status", c_int),
        ("system_code", c_int),
        ("message", c_char * 2048),
        ("excerpt", c_char * 512),
        ("remedy", c_char * 1024),
    )


_COUNTS = (
    *("rows_read", "rows_batched", "rows_rejected", "rows_left_out", "values_dropped"),
    *("batches", "text_nbytes", "stored_nbytes", "rows_padded"),
)


class _Counts(ctypes.Structure):
    _fields_ = (*((name, c_uint64) for name in _COUNTS), ("reserved", c_uint64 * 7))


class _Stream(ctypes.Structure):
    _fields_ = (
        ("get_schema", c_void_p),
        ("get_next", c_void_p),
        ("get_last_error", c_void_p),
        ("release", ctypes.CFUNCTYPE(None, c_void_p)),
        ("private_data", c_void_p),
    )


_library = ctypes.CDLL(os.environ.get("CTRBATCH_LIBRARY") or "libctrbatch.so.0")


def _ours(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    return ctypes.CFUNCTYPE(result, *parameters)((name, _library))


def _pythons(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


_open = _ours("ctr_reader_open_arguments", c_int, POINTER(c_char_p), c_size_t, c_void_p, c_void_p)
_export_stream = _ours("ctr_reader_export_stream", c_int, c_void_p, c_void_p, c_void_p)
_next_warning = _ours("ctr_reader_next_warning", c_char_p, c_void_p)
_counts = _ours("ctr_reader_counts", _Counts, c_void_p)
_close = _ours("ctr_reader_close", None, c_void_p)
library_version: str = _ours("ctr_version", c_char_p)().decode()


def _capsule_maker() -> Callable[[], tuple[object, int]]:
    """Its result makes a capsule that owns a zeroed ArrowArrayStream, and gives both."""
    new = _pythons("PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
    # The capsule is passed as an address: a reference to it would bring it back to life.
    pointer_in = _pythons("PyCapsule_GetPointer", c_void_p, c_void_p, c_char_p)
    allocate = _pythons("PyMem_RawCalloc", c_void_p, c_size_t, c_size_t)
    free = _pythons("PyMem_RawFree", None, c_void_p)
    name, stream_at = b"arrow_array_stream", _Stream.from_address

    def destroy(capsule: int) -> None:
        address = pointer_in(capsule, name)
        if release := stream_at(address).release:  # unless a consumer has moved the stream out
            release(address)
        free(address)

    # A capsule may outlive this module, so its destructor uses no global, and is never freed.
    destructor = ctypes.CFUNCTYPE(None, c_void_p)(destroy)
    _pythons("Py_IncRef", None, py_object)(destructor)

    def make() -> tuple[object, int]:
        if not (address := allocate(1, ctypes.sizeof(_Stream))):
            raise MemoryError
        return new(address, name, destructor), address

    return make


_new_capsule = _capsule_maker()


def _call(function: Callable[..., int], *arguments: object) -> None:
    error = _Error()
    if status := function(*arguments, byref(error)):
        lines = filter(None, (error.message, error.excerpt, error.remedy))
        text = b"\n".join(lines).decode(errors="backslashreplace")
        if kind := {1: DataError, 2: UsageError}.get(status):
            raise kind(text)
        raise OSError(error.system_code, text) if error.system_code else OSError(text)


def _encode(word: Word) -> bytes:
    encoded = os.fsencode(str(word) if isinstance(word, int | float) else word)
    if b"\0" in encoded:
        raise UsageError(f"{word!r} has a NUL byte")
    return encoded


def _option_words(keyword: str, value: Option) -> list[bytes]:
    option = b"--" + _encode(keyword.replace("_", "-"))
    if value is None or isinstance(value, bool):
        return [option] if value else []
    if isinstance(value, str | bytes) or not isinstance(value, Sequence):
        return [option + b"=" + _encode(value)]
    values = [_encode(word) for word in value]
    if keyword in ("slots", "label"):
        values = [b",".join(values)]
    return [option + b"=" + word for word in values]


def _warn(handle: c_void_p) -> None:
    while line := _next_warning(handle):
        warnings.warn(line.decode(errors="backslashreplace"), InputWarning, stacklevel=3)


def _finish(handle: c_void_p, capsules: list[object]) -> None:
    capsules.clear()
    try:
        _warn(handle)
    finally:
        _close(handle)


class Reader:
    """Keywords are the long options of ctrbatch(1), with _ for -. True gives a flag, and False or
    None nothing. A list repeats the option, or for `slots` and `label` gives the names.

    Each consumer, and each loop, gets one whole pass. Use a reader on one thread at a time."""

    def __init__(self, *paths: str | bytes | os.PathLike[str], **options: Option) -> None:
        if not paths and not options.get("file_list"):
            raise UsageError('no input is named; "-" is stdin')
        words = [word for pair in options.items() for word in _option_words(*pair)]
        words += [b"--", *map(_encode, paths)]
        self._handle = c_void_p()
        _call(_open, (c_char_p * len(words))(*words), len(words), byref(self._handle))
        # A consumer that fails drops its capsule with an exception pending, which a destructor in
        # Python would lose. So the last reference to the newest capsule is ours.
        self._capsules: list[object] = []
        self._finalizer = weakref.finalize(self, _finish, self._handle, self._capsules)
        _warn(self._handle)

    def _open_handle(self) -> c_void_p:
        if not self._finalizer.alive:
            raise UsageError("the reader is closed")
        return self._handle

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The protocol lets a producer keep to its own schema."""
        capsule, stream = _new_capsule()
        self._capsules[:] = [capsule]
        _call(_export_stream, self._open_handle(), stream)
        return capsule

    def __iter__(self) -> Iterator["pa.RecordBatch"]:
        import pyarrow as pa

        try:
            for batch in pa.RecordBatchReader.from_stream(self):
                _warn(self._open_handle())
                yield batch
        except pa.ArrowInvalid as error:
            raise DataError(str(error)) from None
        _warn(self._open_handle())

    def __reduce__(self) -> str:
        raise TypeError("a Reader cannot be copied or pickled; open one in each process")

    @property
    def counts(self) -> dict[str, int]:
        """Of the present pass. They run ahead of the consumer."""
        counts = _counts(self._open_handle())
        return {name: getattr(counts, name) for name in _COUNTS}

    def close(self) -> None:
        """Gives the warnings that are left. Batches, and streams that are out, stay valid."""
        self._finalizer()

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


if __name__ == "__main__":
    import pyarrow

    table = pyarrow.table(Reader(*sys.argv[1:]))
    print(f"{table.num_rows} rows of {', '.join(table.column_names)}")
