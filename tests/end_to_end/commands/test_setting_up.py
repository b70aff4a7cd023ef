"""The first commands on a new installation."""

from tests.support.processes import Installation


def test_djangos_commands_for_users_make_the_database_too(tmp_path):
    crawlmgr = Installation(tmp_path, DJANGO_SUPERUSER_PASSWORD="a long mooring line")
    assert "created" in crawlmgr("createsuperuser", "--username", "keeper", "--email", "", "--noinput").stdout


def test_collectstatic_succeeds_as_procfile_platforms_run_it(tmp_path):
    crawlmgr = Installation(tmp_path)
    crawlmgr("collectstatic", "--noinput")
    assert (crawlmgr.home / "static/crawlmgr/admin.js").is_file()


def test_comments_in_dot_env_are_read_as_a_shell_reads_them(tmp_path):
    lines = [
        "ONE=/srv/files   # a folder",
        "TWO='a # b' # quoted",
        "THREE=pass#word ",
        'export FOUR="a # b"',
        "FIVE= # none",
    ]
    (tmp_path / ".env").write_bytes("\ufeff".encode() + "\r\n".join(lines).encode())
    code = "import os; print([os.environ[name] for name in ('ONE', 'TWO', 'THREE', 'FOUR', 'FIVE')])"
    shown = Installation(tmp_path)("shell", "--no-imports", "--command", code).stdout
    assert shown == "['/srv/files', 'a # b', 'pass#word', 'a # b', '']\n"
