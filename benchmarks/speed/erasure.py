"""Times an erasure and a screened load against a plain load: python -m benchmarks.speed.erasure [ROWS]."""

import json
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import duckdb

import grifo

from .orders import orders, write_csv, write_project

PAGES, PAGE_ROWS = 200, 100


def timed(what, action, plain=None):
    """In one process, so that starting Python flatters no ratio."""
    start, cpu_start = time.perf_counter(), time.process_time()
    result = action()
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    assert result.ok, result
    print(f"{what}: {seconds:.1f} s, {cpu:.1f} CPU s" + (f", {cpu / plain:.2f} times the load" if plain else ""))
    return cpu


def project(folder, entity, config=None):
    write_project(folder, [{"name": "Orders", "primary_key": ["order_id"]} | entity], config)
    return grifo.open_project(folder)


def compare(title, folder, entity, person, config=None):
    plain = project(folder / "plain", entity, config)
    load = timed(f"{title}, a plain load", plain.ingest)
    timed(f"{title}, an erasure", lambda: plain.erase("Orders", "email", [person], reason="Asked."), load)
    for name, erased in (("without", "nobody@example.com"), ("with", person)):
        screened = project(folder / name, entity, config)
        screened.erase("Orders", "email", [erased], reason="Asked.")
        timed(f"{title}, a screened load {name} the person", screened.ingest, load)


def serve(records):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            page = int(dict(parse_qsl(urlsplit(self.path).query))["page"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(records[page - 1] if page <= len(records) else b'{"data": []}')

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def main(rows):
    sample = [
        json.loads(one) for (one,) in duckdb.sql(f"select to_json(o) from ({orders(PAGES * PAGE_ROWS)}) o").fetchall()
    ]
    pages = [json.dumps({"data": sample[at : at + PAGE_ROWS]}).encode() for at in range(0, len(sample), PAGE_ROWS)]
    with tempfile.TemporaryDirectory() as name:
        folder, person = Path(name), sample[0]["email"]
        project(folder / "warm", {"path": str(write_csv(folder / "few.csv", 100))}).ingest()
        compare(f"{rows:,} rows of CSV", folder / "csv", {"path": str(write_csv(folder / "orders.csv", rows))}, person)
        endpoint = {"endpoint": "/orders", "records": "data", "pagination": {"type": "page", "ignore": ["shifts"]}}
        config = {"source_type": "rest", "connection": {"base_url": serve(pages)}}
        compare(f"{PAGES} pages of an API", folder / "api", endpoint, person, config)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2_000_000)
