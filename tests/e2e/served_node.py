"""A simulated node with a daemon on it, for the tests of what is shipped around the daemon."""

import http.client
import os
import re
import subprocess
from pathlib import Path

from harness import PATIENCE_SEC, SOURCE_DIR, WATTLAP, wait_until
from sim_node import Node

SHARE = SOURCE_DIR / "share"


def fetch(address, path):
    connection = http.client.HTTPConnection(address, timeout=PATIENCE_SEC)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


class Service:
    """A program that runs until it is stopped, or the test ends."""

    def __init__(self, *words, env=None):
        self.log = Path(f"{Path(words[0]).name}.log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(words, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def wait_until(self, condition):
        def check():
            assert self.process.poll() is None, self.log.read_text()
            return condition()

        return wait_until(check)

    def logged(self, pattern):
        return self.wait_until(lambda: re.search(pattern, self.log.read_text()))

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_SEC)


class ServedNode(Node):
    def __init__(self, source="sysfs", gpus=2, env=None):
        super().__init__(f"--faces {source} --cap 700", gpus)
        self.socket = f"{os.environ['TMPDIR']}/daemon.sock"
        self.env["WATTLAP_DAEMON_SOCKET"] = self.socket
        options = ["--source", source, "--interval", "200ms", "--listen", "127.0.0.1:0", "--job-metrics"]
        self.daemon = Service(WATTLAP, "daemon", *options, env=self.env | (env or {}))
        self.address = self.daemon.logged(r"http://(\S+)/metrics")[1]
        self.daemon.logged("ready on")

    def ask(self, *words):
        result = self.run(WATTLAP, *words)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def metrics(self):
        return fetch(self.address, "/metrics")[1]
