"""The Python package, on a real store through its socket, and through a real server over TLS."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from unittest import mock

import donelog
from donelog import Event

ROOT = Path(__file__).resolve().parents[2]
BINARIES = os.environ.get("DONELOG_BIN") or os.environ["DONELOG_BINARY_DIR"]


class Scratch(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.store = self.home / ("deep" * 30) / "store"
        kept = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        self.enterContext(mock.patch.dict(os.environ, clear=True, HOME=str(self.home), DONELOG_STORE=str(self.store),
                                          PATH=f"{BINARIES}:/usr/bin:/bin", **kept))
        self.addCleanup(self.command, "stop")

    def command(self, *words):
        return subprocess.run(["donelog", *words], check=True, capture_output=True, text=True).stdout

    def kill_owner(self):
        answer = subprocess.check_output(["curl", "-s", "--unix-socket", "donelog.sock", "http://localhost/v1/owner"],
                                         cwd=self.store)
        os.kill(json.loads(answer)["pid"], signal.SIGKILL)


class Behaviour:
    def test_conflicts_are_typed(self):
        placed = Event("placed", "order 1+2@x/é", {"sum": 10**30}, tags="customer:1")
        self.assertEqual(self.log.append(placed, expect=0), [donelog.Receipt(1, 1, False)])
        self.assertTrue(self.log.append(placed, expect=0)[0].duplicate)
        with self.assertRaises(donelog.WrongVersion) as raised:
            self.log.append(Event("paid", placed.stream), expect={placed.stream: 0})
        conflict = raised.exception
        self.assertEqual((conflict.stream, conflict.expected, conflict.actual), (placed.stream, 0, 1))
        with self.assertRaises(donelog.IdReused):
            self.log.append(Event("paid", "other", id=placed.id))
        query = [{"tags": ["customer:1"]}]
        reading = self.log.read(query=query)
        self.assertEqual([(record.stream, record.data, record.tags) for record in reading],
                         [(placed.stream, {"sum": 10**30}, ["customer:1"])])
        self.log.append(Event("paid", "b", tags=["customer:1"]), unless=query, after=reading.through)
        with self.assertRaises(donelog.ConditionFailed) as raised:
            self.log.append(Event("paid", "c"), unless=query, after=reading.through)
        self.assertEqual(raised.exception.position, 2)
        for event in (Event("t", "s", float("nan")), Event("t", "s", tags="two words"), Event("task.done", "s")):
            self.assertRaises(donelog.Invalid, self.log.append, event)

    def test_a_task_goes_through_the_inbox(self):
        self.assertEqual(self.log.start("t", team="dev1", idle=timedelta(minutes=5)), 1)
        self.log.beat("t")
        self.assertFalse(self.log.finish("t", "failed", reason="QC", data={"n": 3}).duplicate)
        task, = self.log.inbox(teams="dev1")
        self.assertEqual((task.state, task.open[0].reason, task.open[0].data), ("failed", "QC", {"n": 3}))
        self.log.wake("t")
        self.assertEqual(self.log.ack("t", task.open[0].position), 0)
        self.assertEqual([task.pickup for task in self.log.tasks(state="failed")], ["acked"])
        self.assertRaises(donelog.NotFound, self.log.task, "other")

    def test_reads_and_followers_go_on_across_a_killed_owner(self):
        self.log.append(Event("t", "s", "x" * 5000) for _ in range(2000))
        for options, wanted in (({"last": 1900, "limit": 1800}, range(101, 1901)),
                                ({"order": "desc", "after": 50, "limit": 1900}, range(2000, 100, -1))):
            reading = self.log.read("s", **options)
            positions = [next(reading).position]
            self.kill_owner()
            self.assertEqual(positions + [record.position for record in reading], list(wanted))
        follower = self.log.follow(types="t", after=1999)
        self.assertEqual(next(follower).position, 2000)
        self.kill_owner()
        self.log.append(Event("other", "s"), Event("t", "s"))
        self.assertEqual(next(follower).position, 2002)
        follower.close()

    def test_threads_append_once_each_while_owners_are_killed(self):
        self.log.head()
        with ThreadPoolExecutor(4) as pool:
            appends = [pool.submit(self.log.append, Event("t", "s", n)) for n in range(600)]
            for n in (50, 200, 350):
                appends[n].result()
                with suppress(subprocess.CalledProcessError):
                    self.kill_owner()
        self.assertEqual(sorted(each.result()[0].position for each in appends), list(range(1, 601)))
        self.assertEqual(sorted(record.data for record in self.log.read()), list(range(600)))

    def test_a_cursor_gives_again_what_was_not_handled(self):
        self.log.append(*(Event("t", stream) for stream in ("a", "a", "bad", "later", "b")))
        with self.assertRaises(ZeroDivisionError):
            for record in self.log.cursor("c", types="t"):
                1 / (2 - record.position)
        seen = []
        cursor = self.log.cursor("c", once=True)
        for record in cursor:
            seen.append(record.position)
            if record.stream == "bad":
                cursor.fail("no good", retries=0)
            if record.stream == "later":
                cursor.put_off(timedelta(days=30))
        self.assertEqual(seen, [2, 3, 4, 5])
        self.assertIn("no good", self.command("cursors", "parked", "c"))
        self.assertEqual(list(self.log.cursor("c", once=True)), [])
        self.assertRaises(donelog.Conflict, self.log.cursor, "c", types="other")


class OnTheSocket(Behaviour, Scratch):
    def setUp(self):
        super().setUp()
        self.log = self.enterContext(donelog.connect())

    def test_a_stop_ends_a_follower_and_is_not_undone(self):
        self.log.append(Event("t", "s"))
        follower, cursor = self.log.follow(), iter(self.log.cursor("c"))
        next(follower), next(cursor)
        self.command("stop")
        self.assertRaises(donelog.Stopped, next, follower)
        self.assertRaises(donelog.Stopped, next, cursor)
        self.assertFalse(json.loads(self.command("stop", "--json"))["stopped"])

    def test_an_answer_that_is_lost_is_asked_for_under_the_same_id(self):
        self.log.head()
        folder = os.open(self.store, os.O_PATH)
        self.addCleanup(os.close, folder)
        listener = self.enterContext(socket.socket(socket.AF_UNIX))
        listener.bind(str(self.home / "donelog.sock"))
        listener.listen()

        def stand_in():  # Passes two requests on, and drops the first answer.
            for is_lost in (True, False):
                with listener.accept()[0] as client, socket.socket(socket.AF_UNIX) as owner:
                    owner.connect(f"/proc/self/fd/{folder}/donelog.sock")
                    while not (part := client.recv(65536)).endswith(b"}"):
                        owner.sendall(part)
                    owner.sendall(part)
                    answer = owner.recv(65536)
                    client.sendall(b"" if is_lost else answer)

        threading.Thread(target=stand_in, daemon=True).start()
        with donelog.connect(self.home) as lossy:
            self.assertEqual(lossy.start("t"), 1)
        self.assertEqual(self.log.head(), 1)

    def test_pip_installs_it_and_the_guide_runs(self):
        shutil.copytree(ROOT / "cli/python", self.home / "source")
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--no-build-isolation", "--no-index",
                        "--root-user-action=ignore", "--target", self.home / "site", self.home / "source"], check=True)
        self.assertTrue((self.home / "site/donelog/py.typed").exists())
        self.assertTrue((self.home / f"site/donelog-{self.command('--version').split()[1]}.dist-info").exists())
        blocks = [part.split("```")[0] for part in (ROOT / "docs/guides/python.md").read_text().split("```python\n")[1:]]
        subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd=self.home / "site", check=True)
        self.assertEqual(self.log.task("task-42").pickup, "acked")


class OverTls(Behaviour, Scratch):
    def setUp(self):
        super().setUp()
        self.certificate, key, self.token = self.home / "cert.pem", self.home / "key.pem", self.home / "token"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-out", self.certificate, "-keyout", key], check=True,
                       capture_output=True)
        self.token.write_text("\ufeff" + self.command("token", "create", "all", "--scope", "read,append,executor,collector"),
                              encoding="utf-8", newline="\r\n")
        server = self.enterContext(subprocess.Popen(
            ["donelog", "serve", "--listen", "127.0.0.1:0", "--tls-cert", self.certificate, "--tls-key", key],
            stdout=subprocess.PIPE, text=True))
        self.addCleanup(server.kill)
        self.url = server.stdout.readline().strip()
        self.log = self.enterContext(donelog.connect(url=self.url, token_file=self.token, ca_file=self.certificate))

    def test_certificates_and_tokens_are_checked(self):
        with self.assertRaisesRegex(donelog.Unavailable, "not trusted"):
            donelog.connect(url=self.url, token_file=self.token).head()
        self.assertRaises(donelog.Invalid, donelog.connect, self.url)
        self.assertRaises(donelog.Invalid, donelog.connect, token_file=self.token)
        token = self.home / "reader"
        token.write_text(self.command("token", "create", "reader", "--scope", "read"))
        variables = {"DONELOG_URL": self.url, "DONELOG_TOKEN_FILE": str(token),
                     "DONELOG_CA_FILE": str(self.certificate)}
        with mock.patch.dict(os.environ, variables), donelog.connect() as reader:
            self.assertRaises(donelog.Forbidden, reader.finish, "t", "done")
            self.log.append(Event("t", "s"))
            follower = reader.follow()
            next(follower)
            self.command("token", "revoke", "reader", "--store", self.store)
            self.assertRaises(donelog.Unauthenticated, next, follower)
            token.write_text(self.command("token", "create", "reader", "--scope", "read", "--store", self.store))
            self.assertEqual(reader.head(), 1)


if __name__ == "__main__":
    unittest.main()
