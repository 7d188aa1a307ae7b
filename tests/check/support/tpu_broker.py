# SPDX-License-Identifier: LGPL-2.1-or-later
"""A mosquitto on loopback, and a consumer of all its topics."""

import json
import shutil
import socket
import tempfile
from pathlib import Path

from tpu_programs import Program
from tpu_test import run


def find_port():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]


class Broker(Program):
    """It keeps nothing over a restart."""

    def __init__(self, test, port=None, rules=None):
        self.test, self.port = test, port or find_port()
        self.address = "-h", "127.0.0.1", "-p", self.port
        self.uri = f"mqtt://127.0.0.1:{self.port}/cameras"
        folder = Path(test.enterContext(tempfile.TemporaryDirectory()))
        config = f"listener {self.port} 127.0.0.1\nallow_anonymous true\nuser root\n"
        config += "set_tcp_nodelay true\nlog_type information\n"
        if rules:
            (folder / "rules").write_text(rules)
            config += f"acl_file {folder}/rules\n"
        (folder / "conf").write_text(config)
        program = shutil.which("mosquitto", path="/usr/sbin:/usr/bin:/usr/local/sbin")
        super().__init__(test, program, "-c", folder / "conf")
        self.wait_for("running")

    def publish(self, topic, text, *options):
        run("mosquitto_pub", *self.address, "-q", "1", "-t", topic, "-m", text, *options)

    def listen(self):
        """Returns a consumer that has been given all that is retained."""
        self.publish("mark", "0", "-r")
        return Consumer(self)


class Consumer(Program):
    """`messages` has each (topic, value), and `last` the newest of each topic that is not cleared."""

    def __init__(self, broker):
        topics = "-t", "cameras/#", "-t", "homeassistant/#", "-t", "mark"
        super().__init__(broker.test, "mosquitto_sub", *broker.address, *topics, "-F", "%x %t")
        self.messages, self.last = [], {}
        self.wait_until(lambda: "mark" in self.last)

    def wait_until(self, condition):
        while not (found := condition()):
            try:
                digits, topic = self.wait_for("").removesuffix("\n").split(" ", 1)
            except TimeoutError:
                raise AssertionError(f"It did not happen: {str(self.last)[:9000]}") from None
            data = bytes.fromhex(digits)
            value = json.loads(data) if data.startswith(b"{") else data
            self.messages.append((topic, value))
            self.last[topic] = value
            if not data:
                del self.last[topic]
        return found

    def wait_for_value(self, topic, value):
        self.wait_until(lambda: self.last.get(topic) == value)

    def under(self, start):
        """Returns the last values of the topics that start so, by the rest of each topic."""
        return {t.removeprefix(start): v for t, v in self.last.items() if t.startswith(start)}

    def values(self, topic):
        return [value for name, value in self.messages if name == topic]
