"""Looking into the search index, and following the feed."""

from analytics.feed import pages
from analytics.search.finding import find
from analytics.search.index import reading, rows
from analytics.search.searches import Search


def found(text, **options):
    """As the host's first label and the path."""
    return [hit.url.removeprefix("https://").replace(".test", "") for hit in find(Search(text, **options)).hits]


def passages(table="chunks"):
    return reading.read(table, lambda dataset: rows.passages(dataset.to_table(["passage"])), [])


def stored_text(folder):
    """Of every file of rows, deleted rows too. Their bytes are compressed, so a search of those could never fail."""
    from lance.file import LanceFileReader

    files = folder.glob("search/*/*/data/*.lance")
    return " ".join(str(LanceFileReader(str(path)).read_all().to_table().to_pydict()) for path in files)


class Replica:
    """A consumer of the feed, as the docs describe one."""

    def __init__(self, recipe, **scope):
        self.recipe, self.scope, self.rows, self.cursor = recipe, scope, {}, ""

    def step(self, limit):
        page = pages.read(self.cursor, self.recipe, limit, **self.scope)
        for row in page.rows:
            self.rows = {key: kept for key, kept in self.rows.items() if not key.startswith(row.id)}
            self.rows |= {} if row.change == "removed" else {row.id: row}
        self.cursor = page.cursor
        return page

    def catch_up(self, limit=100):
        """Gives the changes."""
        page = self.step(limit)
        return page.rows + (self.catch_up(limit) if page.has_more else [])

    def equals(self, records):
        def essence(row):
            return {name: value for name, value in vars(row).items() if name not in ("change", "fetched_at")}

        return {key: essence(row) for key, row in self.rows.items()} == {row.id: essence(row) for row in records}
