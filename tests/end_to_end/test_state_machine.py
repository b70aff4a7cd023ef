"""Seeded mixes of all that can happen to a corpus. After every step, nothing is lost and nothing has come back."""

import io
import json
import random
import sqlite3
from contextlib import closing, suppress
from datetime import timedelta

import pytest
from django.db.models import F

from analytics.datasets import operations as datasets
from analytics.datasets.recipe import Recipe
from analytics.datasets.selection import Selection
from analytics.queries import lookup
from analytics.search import status
from analytics.search.finding import find
from analytics.search.searches import Search
from crawlmgr.db import database
from crawlmgr.errors import Refused
from crawlmgr.storage import places
from crawlmgr.system.backups import manifests, taking
from crawlmgr.system.takedown import operations as takedowns
from sites.models import Site
from stages import files, operations
from stages.corpus import browsing, changes, export_jobs, exports, publishing, snapshots
from stages.execution import slices
from stages.execution.jobs import lifecycle, runner
from stages.execution.leases import Holder
from stages.execution.runner import run_slice
from stages.execution.tick import tick
from stages.models import Export, File, Job, Lease, Run, SiteState, Snapshot, Tombstone, Unit, WithheldBody
from stages.upkeep import compaction
from tests.support.crawling import add_site, assert_counts_add_up
from tests.support.environment import LONG
from tests.support.index import Replica, passages, stored_text
from tests.support.jobs import files_holding, one_slice, readable
from tests.support.web import Answer, page, prose, redirect, text

STEPS = 45 if LONG else 30
TO_THE_END = 600  # slices
BACK_SOON = Answer("<title>Works</title><p>We are making some improvements to this part, and will be back soon.</p>")


class Killed(BaseException):
    """Passes every handler, as a kill does, and leaves the lease behind."""


class World:
    def __init__(self, seed, webs, stored, install, settings, clock):
        self.random, self.webs, self.stored = random.Random(seed), webs, stored
        self.install, self.settings, self.clock = install, settings, clock
        self.stories = 0
        self.pages = {web: {f"/p{n}": self.new_story() for n in range(14)} for web in webs}  # path: (story, ending)
        self.unlinked, self.real = set(), {}
        self.sites = {web: add_site(web) for web in webs}
        self.kept = set()  # URLs of live pages whose record has been published
        self.gone = set()  # stories
        self.replicas = {web: ({}, None) for web in webs}
        self.chunks = Replica(Recipe(chunk_size=400))
        self.checked = set()
        self.fuse, self.indexed = None, 0

    def new_story(self):
        self.stories += 1
        return self.stories, ""

    def serve(self, web, broken=()):
        web.routes = {
            "/": page(f"home {web.host}", *(path for path in self.pages[web] if (web, path) not in self.unlinked))
        }
        for path, (story, ending) in self.pages[web].items():
            web.routes[path] = page(f"story {story}", extra=f"{prose(story, 7)}{ending}")
            self.real.setdefault(web.origin + path, set()).add(story)
        web.routes |= dict(broken)

    def published(self, web):
        return list(exports.records(exports.published([self.sites[web]])))

    def kept_paths(self, web):
        return [path for path in self.pages[web] if web.origin + path in self.kept]

    # Work, which a kill may cut short

    def tick_fuse(self):
        if self.fuse is not None and (left := self.fuse) >= 0:
            self.fuse -= 1
            if not left:
                raise Killed

    def attempt(self, work):
        try:
            work()
        except Killed:
            Lease.objects.update(expires_at=database.now())

    def finish_runs(self, most=TO_THE_END):
        for _ in range(most):
            unfinished = Run.objects.filter(finished_at=None)
            unfinished.update(wake_at=F("created_at"))
            tick([run.pk for run in unfinished])
            if not (run := Run.objects.filter(finished_at=None).first()):
                return
            self.attempt(lambda run=run: run_slice(Holder(run.pk), run.stage))
        assert most < TO_THE_END, list(unfinished.values("stage", "status", "detail"))

    def work_on_jobs(self, most):
        for _ in range(most):
            runner.due()
            if not (jobs := list(lifecycle.unfinished())):
                return
            self.attempt(lambda jobs=jobs: one_slice(self.random.choice(jobs)))
        assert most < TO_THE_END, list(Unit.objects.filter(status="open").values("job__kind", "step", "detail"))

    # Steps

    def change(self, web):
        pages, path = self.pages[web], self.random.choice(list(self.pages[web]))
        match self.random.choice(["edit", "add", "remove", "unlink"]):
            case "edit":
                pages[path] = self.new_story()
            case "add":
                pages[f"/new{self.stories}"] = self.new_story()
            case "remove" if len(self.kept_paths(web)) > 11:
                del pages[path]
                self.kept.discard(web.origin + path)
            case "unlink" if web.origin + path in self.kept:
                self.unlinked.add((web, path))
        self.crawl(web)

    def crawl(self, web, broken=(), most=TO_THE_END):
        self.finish_runs()
        self.serve(web, broken)
        run = operations.run_now([self.sites[web]], "test")[0]
        self.finish_runs(most)
        with suppress(Refused):
            operations.cancel(run)
        self.serve(web)
        run = Run.objects.get(pk=run.pk)
        assert run.reason != "internal_error", run.detail
        assert_counts_add_up(run)

    def outage(self, web, most=TO_THE_END):
        inner, few = list(self.pages[web]), self.kept_paths(web)[: self.random.randint(2, 7)]
        kinds = [
            dict.fromkeys(inner, Answer(status=404)),
            dict.fromkeys(inner, redirect("/", 301)),
            {"/robots.txt": text("User-agent: *\nDisallow: /p\nDisallow: /new\nDisallow: /copy")},
            {path: page(path, head="<meta name=robots content=noindex>") for path in inner},
            {path: Answer(f"<p>The text of {'x' * n} will be back.</p>") for n, path in enumerate(inner)},
            dict.fromkeys(few, BACK_SOON),
            dict.fromkeys(few, Answer(status=500)),
        ]
        if len(self.kept_paths(web)) >= 8:  # a smaller loss is not held, and so is real
            self.crawl(web, self.random.choice(kinds), most)

    def cancel(self, web):
        self.outage(web, most=self.random.randint(1, 4))

    def approve(self, web):
        if SiteState.objects.filter(site=self.sites[web], held__isnull=False).exists():
            publishing.approve(self.sites[web], "test")
            self.kept -= {web.origin + path for path in self.pages[web]}
            self.unlinked.clear()
            self.follow(web)
            self.crawl(web)

    def rerun(self, web):
        with suppress(Refused):
            stage = self.random.choice(["discover", "fetch", "extract", "dedupe"])
            operations.rerun(
                self.sites[web], stage, "test", failed_only=stage == "fetch" and self.random.random() < 0.5
            )
            self.finish_runs()

    def take_down(self, web):
        if len(paths := self.kept_paths(web)) > 9:
            path = self.random.choice(paths)
            story, _ = self.pages[web][path]
            other = self.random.choice(self.webs)
            self.pages[other][f"/copy{story}"] = story, "<p>Printed at home.</p>" * (other is web)
            if self.random.random() < 0.5:
                self.crawl(other)
                self.follow(other)
            self.crawl(web)
            self.follow(web)
            self.chunks.step(1)  # which leaves the feed's reader in the middle of a pass
            takedowns.take_down(web.origin + path, "test")
            self.gone.add(story)
            self.kept -= {url for url in self.kept if url == web.origin + path or url.endswith(f"/copy{story}")}
            del self.pages[web][path]

    def copy_again(self, web):
        for story in self.gone:
            self.pages[web][f"/copy{story}-{len(self.real)}"] = story, ""
        self.crawl(web)

    def export(self, web):
        export_jobs.start(Site.objects.all(), self.random.choice(["jsonl", "warc.gz", "csv"]), "test")

    def build(self, web):
        with suppress(Refused):
            datasets.build(self.recipe, "test")

    def back_up(self, web):
        with suppress(Refused):
            taking.start("test", keep=2)

    def let_days_pass(self, web):
        self.work_on_jobs(TO_THE_END)
        self.clock.advance(timedelta(days=4))

    def work(self, web):
        self.work_on_jobs(self.random.choice([3, 15, TO_THE_END]))

    def step(self):
        steps = [self.change, self.outage, self.work, self.take_down] * 2
        steps += [self.cancel, self.approve, self.rerun, self.export, self.back_up, self.let_days_pass, self.copy_again]
        steps += [self.build]
        self.fuse = self.random.randint(0, 25) if self.random.random() < 0.4 else None
        self.settings.SLICE_SECONDS = self.random.choice([0, 30, 30])
        self.random.choice(steps)(self.random.choice(self.webs))
        self.work_on_jobs(self.random.choice([0, 2, 8]))
        self.fuse = None

    # What must hold

    def phrases(self):
        return [f"tells of story {story}," for story in self.gone]

    def follow(self, web):
        replica, since = self.replicas[web]
        chosen = exports.published([self.sites[web]])
        if since is None:
            replica.update({record.id: record.text for record in exports.records(chosen)})
        else:
            exports.write_changes(chosen, Run.objects.get(pk=since), ".jsonl", feed := io.BytesIO())
            self.assert_clean(feed.getvalue().decode())
            for entry in map(json.loads, feed.getvalue().splitlines()):
                replica.pop(entry["id"], None)
                replica.update({entry["id"]: entry["text"]} if entry["change"] != "removed" else {})
        self.replicas[web] = replica, chosen[0].run_id
        assert replica == {record.id: record.text for record in exports.records(chosen)}

    def assert_clean(self, output):
        assert [phrase for phrase in self.phrases() if phrase in str(output)] == []

    def check(self):
        for web, site in self.sites.items():
            records = {record.url: record.text for record in self.published(web)}
            live = {url for path in self.pages[web] if "/copy" not in (url := web.origin + path)}
            real = {url for url in live if any(f"story {n}," in records.get(url, "") for n in self.real[url])}
            assert {url for url in self.kept if url in live} <= real
            self.kept |= real
            self.follow(web)
            exports.write(exports.published([site]), exports.WARC, pages := io.BytesIO())
            self.assert_clean(readable(".gz", pages.getvalue()))
            self.assert_clean(changes.between(site).changes)
            for path in [path for path in self.pages[web] if "/copy" in path]:
                with suppress(Refused):
                    self.assert_clean(lookup.latest(web.origin + path))
        self.assert_clean(browsing.browse(Site.objects.all(), browsing.Search(), size=100).items)
        for snapshot in Snapshot.objects.all()[:4]:
            self.assert_clean(list(snapshots.records(snapshot)))
        for export in Export.objects.filter(status="ready"):
            self.assert_clean(readable(export.format, b"".join(export_jobs.content(export))))
        assert not Job.objects.filter(status="failed").values_list("detail")
        if not (Tombstone.objects.filter(purged_at=None) or WithheldBody.objects.all() or lifecycle.unfinished()):
            self.assert_clean(b"".join(readable(path.name, path.read_bytes()) for path in self.stored.rglob("*.*")))
        self.check_followers()
        self.check_backups()

    def check_followers(self):
        published = exports.published(Site.objects.all())
        self.assert_clean(self.chunks.catch_up(40))
        assert self.chunks.equals(Selection(published, self.chunks.recipe))
        for phrase in self.phrases():
            self.assert_clean(find(Search(f'"{phrase}"')).hits)
        indexed = sorted(passage["chunk_id"] for passage in passages())
        if not status.needs_indexing():
            assert indexed == sorted(chunk.id for chunk in Selection(published, Recipe(chunk_size=2000)))
            self.indexed += 1
        if not Tombstone.objects.filter(purged_at=None):
            self.assert_clean(stored_text(self.stored))

    def check_backups(self):
        for name in set(manifests.names(places.at(self.settings.BACKUP_URL))) - self.checked:
            self.checked.add(name)
            restored = self.install(name)
            assert "missing" not in restored("restore", self.settings.BACKUP_URL, "--backup", name).stdout
            with closing(sqlite3.connect(restored.home / "crawlmgr.sqlite3")) as rows:
                assert all(
                    (restored.home / "files" / file).exists()
                    for (file,) in rows.execute("SELECT name FROM stages_file WHERE kind != 'packed'")
                )
                [(records,)] = rows.execute(
                    "SELECT sum(records) FROM stages_snapshot JOIN stages_sitestate ON published_id = id"
                )
                told = {target for (target,) in rows.execute("SELECT target FROM stages_tombstone")}
            assert len(restored.export()) == records
            if told >= set(Tombstone.objects.values_list("target", flat=True)):
                assert not any(files_holding(phrase, restored.home / "files") for phrase in self.phrases())


@pytest.mark.parametrize("seed", range(12 if LONG else 1))
@pytest.mark.one_database
@pytest.mark.timeout(600)
@pytest.mark.slow
def test_nothing_is_lost_and_what_is_taken_down_stays_gone(
    seed, stored, serve, install, settings, clock, monkeypatch, tmp_path
):
    settings.MAX_ATTEMPTS, settings.COMMIT_PAGES, settings.KEEP_PAGES_DAYS = 1, 6, 7
    settings.BACKUP_URL, settings.BACKUP_HOURS = str(tmp_path / "backups"), 10_000
    monkeypatch.setattr(export_jobs, "SMALL_RECORDS", 0)
    monkeypatch.setattr(compaction, "SETTLING", timedelta())
    monkeypatch.setattr(compaction, "MOST_FILES", 2)
    world = World(seed, [serve(etags=True), serve()], stored, install, settings, clock)
    transaction, delete = slices.BaseSlice.transaction, files.store().delete
    monkeypatch.setattr(slices.BaseSlice, "transaction", lambda slice: world.tick_fuse() or transaction(slice))
    monkeypatch.setattr(files.store(), "delete", lambda name: world.tick_fuse() or delete(name))
    for web in world.webs:
        world.crawl(web)
    world.recipe = datasets.save("all", {"dedupe": True, "chunk": True}, "test")
    world.build(None)
    for number in range(STEPS):
        if number == STEPS // 2 and not world.gone:
            world.take_down(world.webs[0])
        world.check()
        world.step()
    for web in world.webs:
        world.work_on_jobs(TO_THE_END)
        world.copy_again(web)
        world.check()
    world.work_on_jobs(TO_THE_END)
    world.check()
    assert File.objects.filter(is_pack=True).exists()
    assert world.gone and world.checked and world.indexed and not Tombstone.objects.filter(purged_at=None).exists()
