"""The network between one host and the brokers: a TCP relay on loopback that can be cut."""

import asyncio
import functools
import threading

LOOPBACK = "127.0.0.1"


class End(asyncio.Protocol):
    """One of the two sockets of a relayed connection."""

    def __init__(self, relay, port=None, peer=None):
        self.relay, self.port, self.peer = relay, port, peer
        self.transport = None
        self.is_crowded = False
        self.early = b""

    def connection_made(self, transport):
        self.transport = transport
        self.relay.ends.add(self)
        if self.peer:
            self.peer.peer = self
            transport.write(self.peer.early)
            self.peer.regulate()
        else:
            self.dialing = asyncio.ensure_future(self.dial())
        self.regulate()

    async def dial(self):
        try:
            await self.relay.loop.create_connection(
                lambda: End(self.relay, peer=self), LOOPBACK, self.port
            )
        except OSError:
            self.transport.abort()

    def regulate(self):
        if self.relay.cut_kind == "reset" or (self.peer and self.peer.transport.is_closing()):
            self.transport.abort()
        elif self.relay.cut_kind or not self.peer or self.peer.is_crowded:
            self.transport.pause_reading()
        else:
            self.transport.resume_reading()

    def data_received(self, data):
        if not self.peer:
            # Some versions of asyncio read a new socket though connection_made() has paused it.
            self.early += data
        elif not self.peer.transport.is_closing():
            self.peer.transport.write(data)

    def pause_writing(self):
        self.is_crowded = True
        self.peer.regulate()

    def resume_writing(self):
        self.is_crowded = False
        self.peer.regulate()

    def connection_lost(self, error):
        self.relay.ends.discard(self)
        if self.peer:
            self.peer.transport.close()


class Relay:
    def __init__(self, broker_ports):
        self.ends = set()
        self.cut_kind = None
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        self.ports = [self.call(self.listen(port)) for port in broker_ports]

    def call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()

    async def listen(self, port):
        server = await self.loop.create_server(functools.partial(End, self, port), LOOPBACK, 0)
        return server.sockets[0].getsockname()[1]

    async def change(self, kind):
        self.cut_kind = kind
        connections = len(self.ends)
        for end in list(self.ends):
            end.regulate()
        return connections > 0

    def cut(self, kind):
        """A "reset" breaks connections, and a "silence" holds their bytes back to arrive late.

        Gives whether there were any.
        """
        return self.call(self.change(kind))

    def mend(self):
        self.call(self.change(None))
