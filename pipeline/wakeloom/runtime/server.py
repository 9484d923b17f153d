"""Detectors behind the Wyoming protocol, which Home Assistant speaks."""

import asyncio
import contextlib
import logging
from importlib.metadata import version
from typing import Any, cast

from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event
from wyoming.info import Attribution, Describe, Info, WakeModel, WakeProgram
from wyoming.ping import Ping, Pong
from wyoming.server import AsyncEventHandler
from wyoming.wake import Detect, Detection, NotDetected

from wakeloom.errors import WakeloomError
from wakeloom.runtime.detector import Detector
from wakeloom.runtime.pcm import PcmReader

MAX_EVENT_BYTES = 4 << 20
log = logging.getLogger(__name__)


def describe(detectors: dict[str, Detector]) -> Info:
    made_by = Attribution(name="Wakeloom", url="")
    models = [
        WakeModel(name, made_by, True, d.word, None, languages=[], phrase=d.word) for name, d in detectors.items()
    ]
    return Info(wake=[WakeProgram("wakeloom", made_by, True, "Wakeloom detectors", version("wakeloom"), models)])


class _BoundedReader:
    """The wyoming package would buffer whatever length an event claims."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self._reader, self.readline, self.feed_eof = reader, reader.readline, reader.feed_eof

    async def readexactly(self, count: int) -> bytes:
        if count > MAX_EVENT_BYTES:
            raise WakeloomError(f"an event of {count} bytes is over the limit of {MAX_EVENT_BYTES}")
        return await self._reader.readexactly(count)


class Client(AsyncEventHandler):
    def __init__(
        self, detectors: dict[str, Detector], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        super().__init__(cast(asyncio.StreamReader, _BoundedReader(reader)), writer)
        self._detectors, self._names = detectors, list(detectors)
        self._context: dict[str, Any] | None = None
        self._start_stream()

    def _start_stream(self) -> None:
        self._streams = {name: self._detectors[name].new_stream() for name in self._names}
        self._readers: dict[str, PcmReader] = {}
        self._format: tuple[int, int, int] | None = None
        self._fired = False

    async def handle_event(self, event: Event) -> bool:
        try:
            await self._handle(event)
        except (WakeloomError, KeyError, TypeError, ValueError, AttributeError) as error:
            reason = str(error) if isinstance(error, WakeloomError) else f"malformed {event.type!r} event: {error!r}"
            log.warning("dropped a client: %s", reason)
            await self.write_event(Error(reason, "bad-event").event())
            return False
        return True

    async def _handle(self, event: Event) -> None:
        if AudioChunk.is_type(event.type):
            chunk = AudioChunk.from_event(event)
            if self._format != (shape := (chunk.rate, chunk.width, chunk.channels)):
                self._format = shape
                self._readers = {name: PcmReader(*shape, stream.sample_rate) for name, stream in self._streams.items()}
            await self._hear(chunk.audio)
            await asyncio.sleep(0)  # a client that sends faster than real time must not starve the rest
        elif Describe.is_type(event.type):
            await self.write_event(describe(self._detectors).event())
        elif Ping.is_type(event.type):
            await self.write_event(Pong(Ping.from_event(event).text).event())
        elif Detect.is_type(event.type):
            request = Detect.from_event(event)
            if unknown := [name for name in request.names or [] if name not in self._detectors]:
                raise WakeloomError(f"no model is named {unknown[0]!r}; there are {', '.join(self._detectors)}")
            self._names, self._context = request.names or list(self._detectors), request.context
            self._start_stream()
        elif AudioStart.is_type(event.type):
            self._start_stream()
        elif AudioStop.is_type(event.type):
            await self._hear(b"", last=True)
            if not self._fired:
                await self.write_event(NotDetected(self._context).event())
            self._start_stream()

    async def _hear(self, audio: bytes, last: bool = False) -> None:
        for name, reader in self._readers.items():
            for firing in self._streams[name].feed(reader.read(audio, last)):
                self._fired = True
                await self.write_event(Detection(name, round(1000 * firing.time), context=self._context).event())


async def start(detectors: dict[str, Detector], host: str, port: int) -> asyncio.Server:
    async def attend(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with contextlib.suppress(ConnectionError, asyncio.IncompleteReadError):  # the client vanished
                await Client(detectors, reader, writer).run()
        except (WakeloomError, KeyError, TypeError, AttributeError, RecursionError) as error:
            log.warning("dropped a client that sent an unreadable event: %r", error)

    return await asyncio.start_server(attend, host, port)
