"""Files to read, and ways to look at the graphs in them."""

import contextlib
import functools
import http.server
import threading

import distgw as dg


def written(folder, text, name="graph.txt"):
    """A file of these bytes, or of this text with " / " between its lines."""
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else f"{text}\n".replace(" / ", "\n").encode())
    return path


def read(folder, text, name="graph.txt", **options):
    return dg.read_graph(written(folder, text, name), **options)


def edges(graph):
    return list(graph.to_frame().itertuples(index=False, name=None))


def size(graph):
    return graph.n_nodes, graph.n_edges


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        super().do_GET()

    def copyfile(self, source, target):
        content = source.read()
        with contextlib.suppress(ConnectionError):
            target.write(content[: int(len(content) * self.server.share_sent)])

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def served(folder):
    """A loopback web server, which hangs up early if `share_sent` is set below 1."""
    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.share_sent = [], 1
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
