"""RabbitMQ: conda-forge's, or Debian's older one with `CRAWLMGR_TEST_RABBITMQ=debian`."""

import os

from tests.support.servers.programs import debian_rabbitmq, program
from tests.support.servers.server import Server

# Without the last three, Erlang's schedulers spin while they wait.
ERLANG_FLAGS = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none"


class RabbitMQ(Server):
    def __init__(self, folder, **options):
        super().__init__(folder)
        self._options = options
        self.url = f"amqp://guest:guest@127.0.0.1:{self.port}//"
        self._port_mapper = _PortMapper(self.folder / "epmd")

    def stop(self):
        super().stop()
        self._port_mapper.kill()

    def kill(self):
        super().kill()
        self._port_mapper.kill()

    def prepare(self):
        self._port_mapper.start()
        lines = [f"listeners.tcp.1 = 127.0.0.1:{self.port}"]
        if os.environ.get("CRAWLMGR_TEST_RABBITMQ") != "debian":  # as in 4.3, which the Compose file runs
            lines += [f"deprecated_features.permit.{one} = false" for one in ("global_qos", "transient_nonexcl_queues")]
        (self.folder / "rabbitmq.conf").write_text("\n".join(lines) + "\n")
        options = ", ".join(f"{{{name}, {value}}}" for name, value in self._options.items())
        (self.folder / "advanced.config").write_text(f"[{{rabbit, [{options}]}}].\n")
        (self.folder / "enabled_plugins").write_text("[].\n")
        (self.folder / "env.conf").touch()
        return [_installation()[1]]

    def process_options(self):
        environment = {
            "PATH": f"{_installation()[0]}{os.pathsep}{os.environ['PATH']}",
            "HOME": self.folder,
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": self._port_mapper.port,
            "RABBITMQ_NODENAME": "test@localhost",
            "RABBITMQ_DIST_PORT": self.lasting_port("distribution-port"),
            "RABBITMQ_CONF_ENV_FILE": self.folder / "env.conf",
            "RABBITMQ_CONFIG_FILE": self.folder / "rabbitmq.conf",
            "RABBITMQ_ADVANCED_CONFIG_FILE": self.folder / "advanced.config",
            "RABBITMQ_ENABLED_PLUGINS_FILE": self.folder / "enabled_plugins",
            "RABBITMQ_MNESIA_BASE": self.folder / "data",
            "RABBITMQ_LOG_BASE": self.folder / "log",
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": ERLANG_FLAGS,
        }
        return {"env": os.environ | {name: str(value) for name, value in environment.items()}}

    def is_ready(self):
        return bool(self.answers(b"AMQP\x00\x00\x09\x01"))


class _PortMapper(Server):
    """Left to itself, Erlang would start one that all nodes share, and that nothing stops."""

    def prepare(self):
        return [_installation()[0] / "epmd", "-address", "127.0.0.1", "-port", self.port]


def _installation():
    """The folder of Erlang's programs, and RabbitMQ's own start script."""
    if os.environ.get("CRAWLMGR_TEST_RABBITMQ") == "debian":
        root = debian_rabbitmq()
        return root / "usr/bin", (root / "usr/lib/rabbitmq/bin/rabbitmq-server").resolve()
    script = program("rabbitmq-server")
    return script.parents[3] / "bin", script
