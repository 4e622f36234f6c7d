"""A second port on this machine that leads to a server, as `ssh -L` or a proxy gives."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


@contextmanager
def forwarding(port, prefix=""):
    """Yield the new port. Like Jupyter's proxy, it takes `prefix` off each request's path."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as far, suppress(OSError):
                while True:
                    for source in select.select([self.request, far], [], [])[0]:
                        if not (data := source.recv(2**16)):
                            return
                        if source is far:
                            self.request.sendall(data)
                        elif data.startswith(b"GET /"):
                            if not data.startswith(f"GET {prefix}/".encode()):
                                return
                            far.sendall(b"GET " + data[4 + len(prefix) :])
                        else:
                            far.sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads, server.block_on_close = True, False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
