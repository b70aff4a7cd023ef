"""What shapes the index's two tables. One whose layout has changed is built anew."""

from django.conf import settings

from analytics.models import SearchTable
from crawlmgr.engine import urls

CHUNKS, VECTORS = "chunks", "vectors"
FOLDER = "search"
# Text reaches the index as `terms` makes it, so this only divides.
TOKENIZER = {"base_tokenizer": "icu", "max_token_length": 80}
TOKENIZER |= dict.fromkeys(["stem", "lower_case", "remove_stop_words", "ascii_folding"], False)
UNIT_TEXTS = 128  # that one worker embeds at a time
VERSION = 1  # raise it when the rows, the terms or the chunks change


def layout(name: str) -> str:
    model = (settings.EMBEDDING_MODEL, settings.EMBEDDING_TEXT_PREFIX) if name == VECTORS else ()
    return urls.digest(VERSION, *model)


def current(name: str) -> SearchTable | None:
    return SearchTable.objects.filter(name=name, layout=layout(name)).first()


def states(name: str) -> dict[int, str]:
    """How far the table has followed each site, by its id."""
    return dict(table.sites.values_list("site_id", "state")) if (table := current(name)) else {}
