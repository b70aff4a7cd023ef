"""No secret is to be found anywhere, even if the site repeats it."""

import base64
import contextlib
import gzip
import html
import io
import json
import logging
import subprocess
import zipfile
import zlib
from urllib.parse import quote

import pyarrow.parquet as pq
from django.apps import apps
from django.core.management import call_command

from sites.models import Site
from stages.models import Run
from tests.support.crawling import finish
from tests.support.proxy import Proxy
from tests.support.web import Answer, page, redirect

SECRETS = {
    "headers": "X-Api-Key: Zq7header/9f3+k&1",
    "cookies": "login=Zq7cookie81734",
    "basic_auth": "keeper:Zq7password",
    "platform_token": "Zq7platform5521",
}
MARKS = [b"Zq7", *(base64.b64encode(one)[:20] for one in (b"keeper:Zq7password", b"relay:Zq7proxyword"))]


def unpacked(data):
    """The bytes, and whatever is packed in them."""
    yield data
    if data.startswith(b"\x1f\x8b"):
        yield gzip.decompress(data)
    elif data.startswith(b"PAR1"):
        yield repr(pq.read_table(io.BytesIO(data)).to_pylist()).encode()
    elif data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            yield from map(archive.read, archive.namelist())
    elif (start := data.find(b"x\x9c", 0, 40)) > 0:  # Django's file cache, and in it a WARC record
        with contextlib.suppress(zlib.error):
            yield (entry := zlib.decompress(data[start:]))
            if b"\x1f\x8b" in entry:
                yield zlib.decompressobj(31).decompress(entry[entry.index(b"\x1f\x8b") :])


def echo(asked):
    """A page that repeats the request's headers in its text, its links and its own headers."""
    told = " ".join(asked.headers[name] or "" for name in ("X-Api-Key", "Cookie", "Authorization"))
    extra = f"<p>You sent {html.escape(told)}</p><script>{json.dumps(told)}</script>"
    headers = {"X-Echo": told, "ETag": f'"{told}"', "Set-Cookie": "session=Zq7session4417; Path=/"}
    return page(asked.path, "/echo", "/error", "/moved", f"/gone?key={quote(told)}", extra=extra, headers=headers)


def test_no_file_row_log_line_page_or_reply_holds_a_secret(serve, api, admin_as, settings, caplog, capfd, tmp_path):
    caplog.set_level(logging.DEBUG)
    web = serve({"/": echo, "/echo": echo, "/error": lambda asked: Answer(str(asked.headers), 400)})
    web.routes["/moved"] = lambda asked: redirect(f"/gone?{quote(asked.headers['X-Api-Key'])}")
    with Proxy("relay:Zq7proxyword", web) as proxy:
        options = {"start_urls": web.url, "name": "shop", "allow_private": True, "delay": 0, "keep_links": True}
        replies = [api.post("sites/", options | SECRETS | {"proxy": f"http://relay:Zq7proxyword@{proxy.address}"})]
        replies += [api.post("sites/shop/run/")]
        (crawled,) = finish(run := Run.objects.get())
        replies += [api.post("sites/shop/preview/"), api.post("read/", {"site": "shop", "urls": web.url})]
    assert all(b"Zq7" in str(asked.headers).encode() for asked in web.log) and crawled.holding("You sent")

    replies += [api.patch("sites/shop/", {"basic_auth": "", "bearer_token": "Zq7bearer0912"})]
    replies += [api.post("rule-preview/", {"site": "shop", "field_rules": "all = //html"})]
    paths = ["sites/", "sites/shop/", "runs/", f"runs/{run.pk}/urls/", "records/", "events/", "failures/"]
    paths += [f"why/?url={web.url}moved", *(f"site-list/export/?format={one}" for one in ("csv", "json", "xlsx"))]
    for export_format in ("jsonl", "parquet"):
        paths += [f"exports/{api.post('exports/', {'all': True, 'format': export_format}).json()['id']}/download/"]
    replies += map(api.get, paths)
    pages = ["sites/shop/", f"crawl_sites/site/{Site.objects.get().pk}/change/", f"runs/{run.pk}/urls/discover/"]
    replies += [admin_as(role).get(f"/admin/{path}") for role in ("admin", "viewer") for path in pages]
    assert all(reply.status_code < 300 for reply in replies)
    call_command("status", "shop", "--json")
    call_command("backup", tmp_path / "backup")

    shown = {reply.request["PATH_INFO"] + f" {n}": reply.getvalue() for n, reply in enumerate(replies)}
    assert [place for place, data in shown.items() if b"sealed:" in data] == []
    files = [path for folder in (settings.HOME, tmp_path) for path in folder.rglob("*") if path.is_file()]
    assert {".gz", ".parquet", ".djcache"} <= {path.suffix for path in files}
    places = shown | {str(path): copy_of(path) for path in files}
    places |= {"log": caplog.text.encode(), "output": "".join(capfd.readouterr()).encode()}
    places |= {model.__name__: repr(list(model._base_manager.values_list())).encode() for model in apps.get_models()}
    assert [place for place, data in places.items() for part in unpacked(data) for mark in MARKS if mark in part] == []


def copy_of(path):
    """Closing one of SQLite's files in this process would drop its locks on it."""
    return subprocess.check_output(["cat", path]) if ".sqlite3" in path.name else path.read_bytes()
