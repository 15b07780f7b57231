"""donelog and its peers, each in a scratch folder, on a Unix socket, with every write synced."""

import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[2] / "build"
LOAD = BUILD / "tools/benchmark/load"
DONELOG = BUILD / "bin/donelog"

Sample = dict[str, float]

TABLE = """create table events (position {} primary key, id text not null unique, stream text not null,
  version integer not null, event text not null, unique (stream, version))"""
INSERT = "insert into events (id, stream, version, event)"


def run(*words: object, user: str | None = None) -> str:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, user=user, cwd="/")
    if done.returncode != 0:
        raise RuntimeError(f"{words[0]} exited {done.returncode}: {done.stderr}")
    return done.stdout.strip()


def load(*words: object, **variables: object) -> Sample:
    sample: Sample = json.loads(run("env", *(f"{name}={value}" for name, value in variables.items()), LOAD, *words))
    return sample


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise RuntimeError(f"{what}: found {found}, not {wanted}")


def await_true(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError("a server did not start or stop within a minute")
        time.sleep(0.005)


def bytes_in(folder: Path) -> int:
    return sum(file.stat().st_blocks * 512 for file in folder.rglob("*") if file.is_file())


class Donelog:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.socket = folder / "donelog.sock"
        self.command = [DONELOG, "--store", folder]
        self.ask("finish", "first", "failed", "--reason", "so that the inbox is not empty")

    def ask(self, *words: object) -> list[Any]:
        return [json.loads(line) for line in run(*self.command, "--json", *words).splitlines()]

    def post(self, path: str, body: object) -> None:
        subprocess.run(["curl", "-sSf", "--unix-socket", self.socket, "--json", "@-", f"http://localhost{path}"],
                       input=json.dumps(body), text=True, stdout=subprocess.DEVNULL, check=True)

    def head(self) -> int:
        return int(self.ask("log", "--last", 1)[0]["position"])

    def lag(self) -> Sample:
        """A query first brings its projection to the head, so its time bounds the lag."""
        return {"p50": load("spawn", 1, *self.command, "cursors")["p50"]}

    def pid(self) -> int:
        return int(json.loads(run("curl", "-s", "--unix-socket", self.socket, "http://localhost/v1/owner"))["pid"])

    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self.pid()}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid()}/stat").read_text().split(")")[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def finish_many(self, seed: int, count: int) -> Sample:
        before = self.head()
        sample = load("finish", seed, count, self.socket, 64)
        expect("results and endings", self.head() - before, 2 * count)
        return sample

    def import_generated(self, seed: int, count: int) -> Any:
        with subprocess.Popen([LOAD, "events", str(seed), str(count)], stdout=subprocess.PIPE) as events:
            words = [str(word) for word in self.command] + ["import", "-", "--json"]
            return json.loads(subprocess.run(words, stdin=events.stdout, capture_output=True, check=True).stdout)

    def kill(self) -> None:
        pid = self.pid()
        os.kill(pid, signal.SIGKILL)
        await_true(lambda: not Path(f"/proc/{pid}/fd/0").exists())

    def close(self) -> None:
        self.ask("stop")


class Bare:
    """A stand-in for a server that does no work of its own. Its file has room for `count` appends."""

    def __init__(self, folder: Path, count: int) -> None:
        folder.mkdir()
        self.socket = folder / "bare.sock"
        self.server = subprocess.Popen([LOAD.with_name("bare"), self.socket, folder / "log", str(512 * count)])
        await_true(self.socket.exists)

    def close(self) -> None:
        self.server.kill()
        self.server.wait()


class Redis:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.socket = folder / "redis.sock"
        self.server = subprocess.Popen(
            ["redis-server", "--port", "0", "--unixsocket", self.socket, "--dir", folder, "--save", "",
             "--appendonly", "yes", "--appendfsync", "always"], stdout=subprocess.DEVNULL)
        await_true(self.socket.exists)

    def size(self) -> int:
        return int(run("redis-cli", "-s", self.socket, "xlen", "log"))

    def close(self) -> None:
        self.server.kill()
        self.server.wait()

    @staticmethod
    def version() -> str:
        return run("redis-server", "--version").split("v=")[1].split()[0]


class Sqlite:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        self.file = folder / "events.db"
        self.command = [shutil.which("sqlite3"), self.file]
        run(*self.command, "pragma journal_mode = wal; " + TABLE.format("integer"))

    def size(self) -> int:
        return int(run(*self.command, "select count(*) from events"))

    @staticmethod
    def version() -> str:
        return run("sqlite3", "--version").split()[0]


class Postgres:
    PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path())

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        # The server refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(folder, self.user)
        run(self.PROGRAMS / "initdb", "--no-sync", "-U", "bench", "-A", "trust", folder / "data", user=self.user)
        self.control("start", "-l", folder / "log", "-o", f"-k {folder} -h '' -c shared_buffers=1GB -c max_wal_size=4GB")
        self.query(TABLE.format("bigint generated always as identity"))
        self.query("create table tasks (id text primary key, state text not null, version integer not null)")

    def control(self, *words: object) -> None:
        run(self.PROGRAMS / "pg_ctl", "-D", self.folder / "data", "-w", *words, user=self.user)

    def query(self, sql: str) -> str:
        return run(self.PROGRAMS / "psql", "-h", self.folder, "-U", "bench", "-Atc", sql, "postgres")

    def size(self) -> int:
        return int(self.query("select count(*) from events"))

    def append(self, seed: int, count: int, clients: int) -> Sample:
        """Four to a stream."""
        return self.drive(seed, count, clients, "\\set stream :n / 4 * 100 + :client_id\n\\set version :n % 4\n"
                          f"{INSERT} values (gen_random_uuid(), 'task-{seed}-' || :stream, :version, EVENT);")

    def finish(self, seed: int, count: int, clients: int) -> Sample:
        """The task's row and its event in one statement, which is one transaction and one round trip."""
        return self.drive(seed, count, clients, "\\set task :n * 100 + :client_id\n"
                          f"with task as (insert into tasks values ('job-{seed}-' || :task, 'done', 1) on conflict (id) "
                          "do update set state = excluded.state, version = tasks.version + 1 returning id, version) "
                          f"{INSERT} select gen_random_uuid(), id, version, EVENT from task;")

    def load_and_append(self, seed: int, count: int, clients: int, streams: int) -> Sample:
        """`\\aset` keeps the last row's version."""
        return self.drive(seed, count, clients,
                          f"\\set stream ((:n - 1) * {clients} + :client_id) % {streams}\n\\set version 0\n"
                          "select version, event from events where stream = 'order-' || :stream order by version \\aset\n"
                          "\\set next :version + 1\n"
                          f"{INSERT} values (gen_random_uuid(), 'order-' || :stream, :next, EVENT);")

    def drive(self, seed: int, count: int, clients: int, statements: str) -> Sample:
        """Each turn `n` adds a row. pgbench cannot read events from a file, so it repeats one under random ids."""
        event = run(LOAD, "events", seed, 1).replace(":", "=")  # pgbench takes a colon for a variable.
        script = self.folder / "turn.sql"
        script.write_text("\\set n :n + 1\n" + statements.replace("EVENT", f"'{event}'") + "\n")
        before, each = self.size(), count // clients
        report = run(self.PROGRAMS / "pgbench", "-h", self.folder, "-U", "bench", "-n", "-M", "prepared", "-D", "n=0",
                     "-c", clients, "-t", each, "-f", script, "-l", f"--log-prefix={self.folder}/laps{seed}", "postgres")
        expect("rows in PostgreSQL", self.size() - before, each * clients)
        log = next(self.folder.glob(f"laps{seed}.*")).read_text()
        laps = sorted(int(line.split()[2]) / 1e6 for line in log.splitlines())
        rate = float(report.split("tps = ")[1].split()[0])
        return {"rate": rate, "p50": laps[len(laps) // 2], "p99": laps[len(laps) * 99 // 100]}

    def close(self) -> None:
        self.control("stop", "-m", "immediate")

    @classmethod
    def version(cls) -> str:
        return run(cls.PROGRAMS / "postgres", "--version").split()[2]
