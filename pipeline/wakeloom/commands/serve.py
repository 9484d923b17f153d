import asyncio
import re
from pathlib import Path

from wakeloom.errors import WakeloomError
from wakeloom.runtime.detector import Detector
from wakeloom.runtime.server import start


async def _serve(detectors: dict[str, Detector], host: str, port: int) -> None:
    async with await start(detectors, host, port) as server:
        print(f"Serving {', '.join(detectors)} on tcp://{host}:{server.sockets[0].getsockname()[1]}", flush=True)
        await server.serve_forever()


def run(models: list[Path], host: str, port: int) -> None:
    if port not in range(65536):
        raise WakeloomError(f"--port: must be from 0 to 65535, not {port}")
    detectors: dict[str, Detector] = {}
    for detector in map(Detector, models):
        # Named by the word, since every project calls its file detector.onnx.
        name = base = re.sub(r"\W+", "_", detector.word.lower()).strip("_")
        while name in detectors:
            name = f"{base}_{len(detectors) + 1}" if name == base else f"{name}_"
        detectors[name] = detector
    asyncio.run(_serve(detectors, host, port))
