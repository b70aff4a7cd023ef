"""PgBouncer in transaction mode, in front of a `Postgres`."""

from tests.support.servers.programs import IS_ROOT, program
from tests.support.servers.server import Server


class PgBouncer(Server):
    """It takes its sessions in turn, so whatever relies on keeping one fails."""

    def __init__(self, folder, postgres_port, **settings):
        super().__init__(folder)
        self._postgres_port, self._settings = postgres_port, settings

    def url(self, database):
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def prepare(self):
        settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": self.port,
            "unix_socket_dir": "",
            "auth_type": "any",
            "pool_mode": "transaction",
            "server_round_robin": 1,
            "min_pool_size": 3,
            **({"user": "nobody"} if IS_ROOT else {}),  # it refuses to run as root
            **self._settings,
        }
        lines = ["[databases]", f"* = host=127.0.0.1 port={self._postgres_port} user=postgres", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in settings.items()]
        (self.folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        return [program("pgbouncer"), "pgbouncer.ini"]
