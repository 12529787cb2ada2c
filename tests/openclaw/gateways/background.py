"""An event loop in a thread, for servers that run beside blocking tests."""

import asyncio
import threading


class Background:
    def __enter__(self):
        started = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._live(started)], daemon=True)
        self._thread.start()
        started.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    async def _live(self, started):
        self._loop = asyncio.get_running_loop()
        self._stopping = asyncio.Event()
        started.set()
        await self._stopping.wait()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
