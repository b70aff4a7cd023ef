"""A user's program, which .ci/light runs with nothing but the light install."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from importlib.metadata import files
from importlib.util import find_spec
from pathlib import Path

import analytics
from crawlmgr.engine import Client, chunk, extract_bytes, read

assert analytics.OWN and not any(map(find_spec, ["django", "celery", "sites", "stages"]))
assert {path.parts[0].partition("_")[0] for path in files("crawlmgr-light")} == {"crawlmgr"}

page = Path("page.html")
page.write_text(
    f"<title>Tides</title><article><h1>Tides</h1>{'<p>The tide turns twice a day, as the moon passes.</p>' * 40}"
)
server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="."))
threading.Thread(target=server.serve_forever, daemon=True).start()
[reading] = read([f"http://127.0.0.1:{server.server_port}/page.html"], allow_private=True, delay=0)
record = extract_bytes(page.read_bytes(), page.name)
assert "The tide turns" in record.text and reading.text == record.text, reading
assert record.language == "en" and len(chunk(record, 300)) > 1
assert "| 06:10" in extract_bytes(b"Port,High\nLeith,06:10\n", "tides.csv").text
assert Client("http://127.0.0.1:1", "token").feed(cursor="here").cursor == "here"
