"""Turns a function into an etlctl module. Copy this file beside yours; see etl-module(7).

    import etl

    def measure(record):
        return {"id": record["id"], "length": len(record["title"])}

    etl.processor(measure)

Outside etlctl, the module reads the files that it is given, or stdin, and prints plain lines.
"""

from __future__ import annotations

import inspect
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from time import monotonic
from types import GeneratorType
from typing import Any, NoReturn

__all__ = ["Context", "Output", "Reject", "Retry", "processor", "sink"]

_HOLD_SECONDS = 0.05
_READ_SIZE = 1 << 18
# Exit statuses that blame no record.
_TRY_LATER = 75
_CANNOT_RUN = 126

_PROTOCOL = os.environ.get("ETL_PROTOCOL", "")
_ALONE = _PROTOCOL in ("", "source")
_EOM = bytes.fromhex(os.environ.get("ETL_EOM", "0a")) if _PROTOCOL == "stream" else b"\n"
_EOP = bytes.fromhex(os.environ.get("ETL_EOP", "00")) if _PROTOCOL == "stream" else b""

_decoder = json.JSONDecoder()
_decode = _decoder.raw_decode
# What raw_decode() wraps, which saves a call for each record.
_scan = getattr(_decoder, "scan_once", _decode)


def _make_encoder() -> Callable[[Any], str]:
    """JSONEncoder builds its C encoder anew for each value, which costs as much as using it."""
    public = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    try:
        make, quote = (vars(json.encoder)[name] for name in ("c_make_encoder", "encode_basestring"))
        chunks = make(None, public.default, quote, None, ":", ",", False, False, False)
    except (KeyError, TypeError):  # it is not a public interface
        return public.encode
    return lambda value: "".join(chunks(value, 0))


_encode = _make_encoder()


class Reject(Exception):
    """Raise it for a record that will never work, to make a dead letter of it."""


class Retry(Exception):
    """Raise it for trouble that will pass. `after` is a duration, such as "30s"."""

    def __init__(self, why: str, after: str | None = None) -> None:
        super().__init__(why)
        self.after = after


class Output:
    """A record with a key of its own, or for a named output. Needs `protocol: json`."""

    def __init__(self, value: Any, *, key: str | int | None = None, to: str | None = None) -> None:
        self.value, self.key, self.to = value, key, to


class Context:
    """What `protocol: json` tells of a record. Change `state` to store it; None deletes it."""

    def __init__(self, message: dict[str, Any]) -> None:
        self.id: str | None = message.get("id")
        self.key: str | None = message.get("key")
        self.upstream: str | None = message.get("from")
        self.attempt: int = message.get("attempt", 1)
        self.state: Any = message.get("state")

    def alive(self) -> None:
        """Restarts the record's timeout."""
        if self.id is not None:
            _wire.write(_line({"id": self.id, "alive": True}))


class _Wire:
    """Stdin and stdout, put out of the reach of stray prints and of child processes."""

    def __init__(self) -> None:
        self.input, self.output = 0, 1
        self.held: list[bytes] = []
        self.due = 0.0

    def claim(self) -> None:
        if self.output == 1:
            self.input, self.output = os.dup(0), os.dup(1)
            with open(os.devnull, "rb") as nothing:
                os.dup2(nothing.fileno(), 0)
            os.dup2(2, 1)
            sys.stdout = sys.stderr

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(self.output, rest) :]

    def flush(self) -> None:
        data = b"".join(self.held)
        self.held.clear()
        self.write(data)
        self.due = monotonic() + _HOLD_SECONDS

    def read(self, marker: bytes, whole: bool = False) -> Iterator[list[bytes]]:
        """Yields the pieces that have arrived; with `whole`, only once none is half read."""
        if _ALONE and sys.argv[1:]:
            for name in sys.argv[1:]:
                with open(name, "rb") as file:
                    yield from self._split(file.fileno(), marker, False)
        else:
            yield from self._split(self.input, marker, whole and not _ALONE)

    def _split(self, fd: int, marker: bytes, whole: bool) -> Iterator[list[bytes]]:
        data = bytearray()
        while chunk := os.read(fd, _READ_SIZE):
            unsearched = max(len(data) - len(marker), 0)
            data += chunk
            if data.endswith(marker) if whole else data.find(marker, unsearched) >= 0:
                pieces = bytes(data).split(marker)
                data = bytearray(pieces.pop())
                self.due = monotonic() + _HOLD_SECONDS
                yield [piece for piece in pieces if piece] if _ALONE else pieces
                self.flush()
        if data and _ALONE:
            yield [bytes(data)]


def _quit(status: int, why: object) -> NoReturn:
    print(f"etl: {why}", file=sys.stderr)
    sys.exit(status)


def _line(value: Any) -> bytes:
    return _encode(value).encode(errors="backslashreplace") + b"\n"


def _parse(piece: bytes, text: bool) -> Any:
    try:
        record = piece.decode()
        if text:
            return record
        if record[:1] == "{":
            try:
                value, end = _scan(record, 0)
            except StopIteration:
                end = 0
            if end == len(record):
                return value
        return json.loads(record)
    except ValueError as error:
        raise Reject(f"the record is not {'UTF-8' if text else 'JSON'}: {error}") from None


def _record_of(message: dict[str, Any], line: bytes, text: bool) -> Any:
    if text and "value" in message:
        # Text that happens to be JSON must keep its spelling.
        rest = line.decode().split(',"value":', 1)[1]
        end = _decode(rest, len(rest) - len(rest.lstrip()))[1]
        return rest[: len(rest) - len(rest[end:].lstrip())]
    if (field := "text" if text else "value") not in message:
        raise Reject(f"the record is not {'UTF-8' if text else 'JSON'}")
    return message[field]


def _each(result: Any) -> Iterable[Any]:
    return result if type(result) is GeneratorType else () if result is None else (result,)


def _as_text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"with text=True an output must be a str, not {type(value).__name__}")
    return value


def _frame(value: Any, text: bool) -> bytes:
    if type(value) is Output:
        if not _ALONE and (value.key is not None or value.to is not None):
            _quit(_CANNOT_RUN, "keys and named outputs need 'protocol: json' on the stage")
        value = value.value
    data = (_as_text(value) if text else _encode(value)).encode(errors="backslashreplace") + _EOM
    if not _ALONE and (data.find(_EOM) != len(data) - len(_EOM) or (_EOP and _EOP in data)):
        raise ValueError("an output holds a marker of the protocol; use 'protocol: json'")
    return data


def _refusal(context: Context, error: Reject | Retry) -> bytes:
    why = str(error) or type(error).__name__
    if isinstance(error, Retry):
        return _line({"id": context.id, "retry": why, "after": error.after})
    return _line({"id": context.id, "reject": why})


def _entry(item: Any, text: bool) -> str:
    """An output is turned into text at once, as a generator may go on to change it."""
    if type(item) is not Output:
        return _encode({"text": _as_text(item)} if text else {"value": item})
    entry = {"text": _as_text(item.value)} if text else {"value": item.value}
    if item.key is not None:
        entry["key"] = str(item.key)
    return _encode({**entry, "to": item.to})


def _answer(message: dict[str, Any], context: Context, out: list[str]) -> bytes:
    has_state = "state" in message or context.state is not None
    state = f',"state":{_encode(context.state)}' if has_state else ""
    answer = f'{{"id":{_encode(context.id)},"out":[{",".join(out)}]{state}}}\n'
    return answer.encode(errors="backslashreplace")


def _process_json(function: Callable[..., Any], text: bool, informed: bool) -> None:
    for lines in _wire.read(b"\n"):
        for line in lines:
            message = _decode(line.decode())[0]
            context = Context(message)
            try:
                record = _record_of(message, line, text)
                result = function(record, context) if informed else function(record)
                out = [_entry(item, text) for item in _each(result)]
                _wire.held.append(_answer(message, context, out))
            except (Reject, Retry) as error:
                _wire.held.append(_refusal(context, error))
            if monotonic() > _wire.due:
                _wire.flush()


def _process_bare(function: Callable[..., Any], text: bool, informed: bool) -> None:
    context, hold, one_line = Context({}), _wire.held.append, _PROTOCOL == "line"
    # Compact JSON cannot hold the usual markers, so it need not be searched for them.
    safe = not text and _EOM == b"\n" and _EOP in (b"", b"\0") and not one_line
    plain_text = text and _EOM == b"\n" and _EOP == b"\0"
    end = _EOM + _EOP
    for pieces in _wire.read(_EOM):
        for piece in pieces:
            record = _parse(piece, text)
            result = function(record, context) if informed else function(record)
            if safe and type(result) is dict:
                answer = _encode(result).encode(errors="backslashreplace") + end
            elif plain_text and type(result) is str and "\n" not in result and "\0" not in result:
                answer = result.encode(errors="backslashreplace") + end
            else:
                frames = [_frame(value, text) for value in _each(result)]
                if one_line and len(frames) > 1:
                    _quit(_CANNOT_RUN, "'protocol: line' allows one output a record; remove it")
                answer = b"".join(frames) + (b"\n" if one_line and not frames else _EOP)
            if informed and context.state is not None and not _ALONE:
                _quit(_CANNOT_RUN, "state needs 'protocol: json' and 'state: true' on the stage")
            hold(answer)
            if monotonic() > _wire.due:
                _wire.flush()


def _store_json(store: Callable[..., Any], lines: list[bytes], text: bool) -> None:
    messages = [_decode(line.decode())[0] for line in lines]
    contexts = [Context(message) for message in messages]
    try:
        store([_record_of(m, lines[i], text) for i, m in enumerate(messages)], contexts)
        _wire.held += [_answer(m, contexts[i], []) for i, m in enumerate(messages)]
    except (Reject, Retry) as error:
        if isinstance(error, Reject) and len(lines) > 1:
            _store_json(store, lines[: len(lines) // 2], text)
            _store_json(store, lines[len(lines) // 2 :], text)
        else:
            _wire.held += [_refusal(context, error) for context in contexts]
    _wire.flush()


def _store(function: Callable[..., Any], text: bool, informed: bool) -> None:
    def store(records: list[Any], contexts: list[Context]) -> Any:
        return function(records, contexts) if informed else function(records)

    if not _EOM:
        _quit(_CANNOT_RUN, "records cannot be told apart with an empty 'eom'; remove it")
    for pieces in _wire.read(b"\0\n" if _PROTOCOL == "stream" else b"\n", whole=True):
        if _PROTOCOL == "json":
            _store_json(store, pieces, text)
            continue
        batch = pieces[0].split(_EOM)[:-1] if _PROTOCOL == "stream" else pieces
        contexts = [Context({}) for _ in batch]
        if batch:
            store([_parse(piece, text) for piece in batch], contexts)
        if not _ALONE and any(context.state is not None for context in contexts):
            _quit(_CANNOT_RUN, "state needs 'protocol: json' and 'state: true' on the stage")
        _wire.held.append({"stream": b"\x06", "line": b"\n" * len(batch)}.get(_PROTOCOL, b""))


def _serve(role: str, loop: Callable[..., None], function: Callable[..., Any], text: bool) -> None:
    if not _ALONE and _PROTOCOL not in ("stream", "line", "json", "pipe"):
        _quit(_CANNOT_RUN, f"this library does not speak '{_PROTOCOL}'; use 'protocol: stream'")
    if not _ALONE and os.environ.get("ETL_ROLE", role) != role:
        _quit(_CANNOT_RUN, f"the module is a {role}, but its stage is not; move it to '{role}s:'")
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        _quit(_CANNOT_RUN, "the function is async; wrap it in one that calls asyncio.run()")
    if role == "sink" and inspect.isgeneratorfunction(function):
        _quit(_CANNOT_RUN, "a sink has no outputs, so its function cannot yield")
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # some built-in functions have none
        parameters = []
    required = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
    _wire.claim()
    try:
        loop(function, text, len(required) > 1)
    except Reject as error:
        _quit(1, f"rejected: {error}")
    except Retry as error:
        _quit(_TRY_LATER, f"to be tried again: {error}")
    finally:
        _wire.flush()


def processor(function: Callable[..., Any], *, text: bool = False) -> None:
    """Calls `function(record)` or `function(record, context)` for each record, to the end.

    The function returns one output, or None for none, or yields any number. Records are parsed
    JSON, or with `text` strings.
    """
    _serve("processor", _process_json if _PROTOCOL == "json" else _process_bare, function, text)


def sink(function: Callable[..., Any], *, text: bool = False) -> None:
    """Calls `function(records)` or `function(records, contexts)` for each batch, to the end.

    The batch counts as stored when the function returns.
    """
    _serve("sink", _store, function, text)


_wire = _Wire()
if not _ALONE:
    _wire.claim()  # now, for the sake of what the module prints while it starts
