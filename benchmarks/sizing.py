"""The bytes that a page costs in files and in PostgreSQL, over two crawls of 500 URLs of each of four manuals."""

from pathlib import Path

from benchmarks import timed_commands, websites
from benchmarks.timed_commands import require, show
from benchmarks.web import Web
from tests.support.servers import Postgres
from tests.support.servers.postgres import DATABASE

SMALL = 100  # bytes a page, below which a table is not listed
_TABLES = "SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables ORDER BY 1"
_FILES = "SELECT 'files: ' || kind, sum(size) FROM stages_file GROUP BY 1 ORDER BY 1"


def run(scratch: Path) -> None:
    with Web(scratch / "web", websites.manuals()) as web, Postgres(scratch / "postgres") as postgres:
        timed_commands.run(home := scratch / "home", "migrate", DATABASE_URL=postgres.url)
        before = _sizes(postgres)
        for crawl in ("first", "second"):
            options = ["--allow-private", "--delay", 0, "--max-pages", 500]
            timed_commands.run(home, "crawl", *web.urls, *options, DATABASE_URL=postgres.url)
            pages, urls = (
                int(postgres.sql(f"SELECT count(*) FROM stages_{name}", DATABASE)) for name in ("page", "entry")
            )
            require(pages > 1500, f"only {pages} pages were stored")
            print(f"  Bytes a page that the {crawl} crawl adds, with {pages:,} pages and {urls:,} frontier rows in all")
            for name, size in (after := _sizes(postgres)).items():
                if (added := (size - before.get(name, 0)) / pages) >= SMALL:
                    show(f"  {name}", f"{added:,.0f}")
            before = after


def _sizes(postgres: Postgres) -> dict[str, int]:
    postgres.sql("VACUUM", DATABASE)
    rows = (line.split("|") for query in (_FILES, _TABLES) for line in postgres.sql(query, DATABASE).splitlines())
    return {name: int(size) for name, size in rows}
