from tests.support.processes import Installation
from tests.support.schemas import shape


def test_a_new_database_is_the_one_that_the_migrations_make(crawlmgr, tmp_path):
    replayed = Installation(tmp_path / "replayed")
    replayed("migrate")
    assert shape(crawlmgr) == shape(replayed)


def test_a_command_migrates_an_older_database(crawlmgr):
    current = shape(crawlmgr)
    crawlmgr("migrate", "notifications", "zero")
    assert shape(crawlmgr) < current
    crawlmgr("status")
    assert shape(crawlmgr) == current
