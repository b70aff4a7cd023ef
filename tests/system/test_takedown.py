import gzip
import io

import pyarrow.parquet as pq
import pytest

from crawlmgr.engine.outcomes import Reason
from crawlmgr.errors import Refused
from crawlmgr.system.takedown import operations
from crawlmgr.system.takedown.purge import Purge
from sites.models import Site
from stages import files
from stages.corpus import export_jobs, exports, snapshots
from stages.execution import chores
from stages.execution.leases import Stopped
from stages.models import ChoreState, Snapshot, Tombstone
from stages.reporting import explain
from tests.support.crawling import crawl, rerun
from tests.support.processes import Installation
from tests.support.web import page, tree

WORDS = "the private letter"
ROUTES = tree(6) | {"/p2": page(WORDS), "/p4": page(WORDS)}


def readable(name, content):
    if name.endswith(".parquet"):
        return str(pq.read_table(io.BytesIO(content)).to_pylist()).encode()
    return gzip.decompress(content) if name.endswith(".gz") else content


def files_holding(words, folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in found if words.encode() in readable(path.name, path.read_bytes())]


def purge():
    chores.do(operations.PURGE)
    assert ChoreState.objects.get(name=operations.PURGE).error == ""
    assert not Tombstone.objects.filter(purged_at=None).exists()


def test_a_page_goes_from_readers_at_once_and_then_from_every_file(state, serve, settings):
    web = serve(ROUTES, etags=True)
    crawl(web)
    web.routes["/p2"] = page(WORDS, extra="<p>It has a postscript now, of some length.</p>")
    crawled, elsewhere = crawl(web, similarity=1), crawl(serve({"/": page("home", "/mirror"), "/mirror": page(WORDS)}))
    download = export_jobs.start(Site.objects.all(), "jsonl", "test")
    folders = [settings.HOME / "files" / files.site_folder(one.site.pk, one.site.slug) for one in (crawled, elsewhere)]
    assert all(files_holding(WORDS, folder) for folder in folders)

    operations.take_down(f"{web.url}p2?utm_source=complaint", "test")
    assert "/p2" not in crawled.paths
    assert [story.note for story in explain.why(f"{web.url}p2")] == [explain.TAKEN_DOWN]
    purge()
    assert [files_holding(WORDS, folder) for folder in folders] == [[], []]
    assert not (settings.HOME / "files" / download.name).exists()
    assert (crawled.paths, elsewhere.paths) == (["/", "/p1", "/p3", "/p5"], ["/"])
    for snapshot in Snapshot.objects.all():
        assert len(list(snapshots.records(snapshot))) == snapshot.records
    assert exports.write(exports.published([crawled.site]), exports.WARC, warc := io.BytesIO()).count == 4
    assert b"tells of page 5" in gzip.decompress(warc.getvalue())
    assert rerun(crawled, "extract").paths == ["/", "/p1", "/p3", "/p5"]

    web.log.clear()
    again = crawl(web)
    assert (again.fates("discover")["/p2"], again.paths) == (Reason.TAKEN_DOWN, sorted(web.page_paths))
    assert len(again.records) == 4


def test_a_domain_goes_whole_and_is_never_asked_again(state, serve):
    web, other = serve(tree(3)), serve(tree(2, "other"))
    gone, kept = crawl(web), crawl(other)
    assert operations.take_down(web.host, "test").is_domain
    purge()
    web.log.clear()
    assert (gone.records, len(kept.records)) == ([], 2)
    assert (crawl(web).run.reason, web.log) == (Reason.TAKEN_DOWN, [])


def test_a_purge_keeps_its_lease_while_it_reads_the_link_graphs_of_other_sites(state, serve):
    crawl(serve(tree(1)))
    operations.take_down("elsewhere.example", "test")

    def stop():
        raise Stopped

    with pytest.raises(Stopped):
        Purge().run(stop)
    assert Tombstone.objects.get().purged_at is None


def test_nonsense_is_refused(db):
    with pytest.raises(Refused):
        operations.take_down("not a host", "test")


def test_an_older_backup_is_listed_and_a_restore_honours_the_takedown(crawlmgr, serve, tmp_path):
    web = serve(ROUTES)
    crawlmgr("crawl", web.url, "--allow-private", "--delay", "0")
    name = crawlmgr("backup", tmp_path / "backups").stdout.strip()
    said = crawlmgr("takedown", f"{web.url}p2").stdout
    assert f"{web.url}p4" in said and f"backups/{name}\n" in said
    restored = Installation(tmp_path / "restored")
    restored("restore", tmp_path / "backups")
    assert len(restored.export()) == 4
    assert files_holding(WORDS, restored.home) == files_holding(WORDS, crawlmgr.home) == []
