"""Runs donelog and its peers on the same events, taking turns, and prints how they compare."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from contenders import DONELOG, Bare, Donelog, Postgres, Redis, Sample, Sqlite, await_true, bytes_in, expect, load, run
from plan import SEEDS, Plan, timed
from relaying import plain_rate, relayed_rate, wake_delay
from report import Comparison, chart, table
from task_parts import accumulating, counting, crowding, finishing, growing, observing, piling_up, printing, replaying


def fill_with_rarities(store: Donelog, events: int) -> None:
    """Spreads 100 invoices evenly through the log, and with each 100 events of one long stream."""
    for part in range(100):
        store.import_generated(next(SEEDS), events // 100)
        common = {"specversion": "1.0", "source": "shop"}
        invoice = {"id": f"{part}", "type": "invoice.sent", "subject": f"invoice-{part}", "tags": "customer:c1"}
        entries = [{"id": f"{part}-{i}", "type": "entered", "subject": "ledger"} for i in range(100)]
        store.post("/v1/events", [common | event for event in [invoice, *entries]])


def querying(plan: Plan) -> Iterator[Comparison]:
    reads = {"a rare type": ["--type", "invoice.sent"], "a tag": ["--tag", "customer:c1"],
             "a category": ["--stream-prefix", "invoice-"], "another prefix": ["--stream-prefix", "inv"],
             "versions": ["--stream", "ledger", "--from-version", "4951", "--to-version", "5050"]}
    for events in (plan.large // 10, plan.large):
        with closing(Donelog(plan.folder())) as store:
            fill_with_rarities(store, events)
            for name, flags in reads.items():
                command = [*store.command, "log", "--json", *flags]
                store.ask("stop")
                store.ask("status", "first")
                first = load("spawn", 1, *command)
                expect("records read", len(run(*command).splitlines()), 100)
                again, = plan.take_turns(lambda _: load("spawn", 20, *command))
                yield Comparison(f"100 records by {name}, of {events:,}", "p50", again, target=0.005)
                yield Comparison("The same, first after a start", "p50", [first])


def sharing(plan: Plan) -> Iterator[Comparison]:
    with closing(Donelog(plan.folder())) as store:
        count, before = 8 * plan.appends, store.head()
        ours, plain = plan.take_turns(lambda seed: load("unless", seed + 10**6, count, store.socket, 64),
                                      lambda seed: load("append", seed, count, "donelog", store.socket, 64))
        expect("appended events", store.head() - before, 2 * plan.rounds * count)
        yield Comparison("Conditional appends, 64 clients", "rate", ours, "plain ones", plain, 0.7)

        def workers(jobs: int) -> Callable[[int], Sample]:
            return lambda seed: timed(plan.processes, *store.command, "subscribe", f"{jobs}-{seed}", "--jobs", jobs,
                                      "--max", plan.processes, "--", "sleep", "0.01")

        four, one = plan.take_turns(workers(4), workers(1))
        yield Comparison("Four workers with a handler of 10 ms", "rate", four, "one", one, 3.5)


def serving(plan: Plan) -> Iterator[Comparison]:
    certificate, key, token = plan.folder(), plan.folder(), plan.folder()
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=bench", "-addext",
        "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key)
    count = 8 * plan.appends
    store = Donelog(plan.folder())
    words = [*store.command, "serve", "--listen", "127.0.0.1:0", "--tls-cert", certificate, "--tls-key", key]
    token.write_text(run(*store.command, "token", "create", "bench", "--scope", "append,executor"))
    with subprocess.Popen([str(word) for word in words], stdout=subprocess.PIPE, text=True) as server, closing(store):
        url = next(iter(server.stdout or [])).strip()
        afar = {"DONELOG_URL": url, "DONELOG_TOKEN_FILE": token, "DONELOG_CA_FILE": certificate,
                "XDG_STATE_HOME": plan.folder()}
        before = store.head()
        ours, theirs = plan.take_turns(
            lambda seed: load("append", seed + 10**6, count, "donelog", url.split(":")[-1], 16, **afar),
            lambda seed: load("append", seed, count, "donelog", store.socket, 16))
        expect("appended events", store.head() - before, 2 * plan.rounds * count)
        yield Comparison("Appends through TLS, 16 clients", "rate", ours, "the socket", theirs, 0.6)
        ours, theirs = plan.take_turns(
            lambda _: load("spawn", plan.processes, DONELOG, "finish", "task-{}", "done", **afar),
            lambda _: load("spawn", plan.processes, *store.command, "finish", "task-{}", "done"))
        yield Comparison("`finish` through TLS, whole process", "p50", ours, "the socket", theirs)


def appending(plan: Plan) -> Iterator[Comparison]:
    with closing(Donelog(plan.folder())) as store, closing(Redis(plan.folder())) as redis, \
            closing(Postgres(plan.folder())) as postgres:
        for clients in (1, 16, 64):
            count = plan.appends * (1 if clients == 1 else 8)
            seeds: list[int] = []

            def to_donelog(seed: int) -> Sample:
                seeds.append(seed)
                return load("append", seed, count, "donelog", store.socket, clients)

            before = redis.size()
            with closing(Bare(plan.folder(), count * plan.rounds)) as bare:
                ours, by_redis, by_postgres, by_bare = plan.take_turns(
                    to_donelog, lambda seed: load("append", seed, count, "redis", redis.socket, clients),
                    lambda seed: postgres.append(seed, count // 2, clients),
                    lambda seed: load("append", seed, count, "donelog", bare.socket, clients))
            expect("entries in Redis", redis.size() - before, count * plan.rounds)
            for seed in seeds:
                expect("appends found again", store.import_generated(seed, count)["duplicates"], count)
            work = f"Appends, {clients} client{'s' if clients > 1 else ''}"
            yield Comparison(work, "rate", ours, "Redis", by_redis, {1: 1.0, 16: 1.5, 64: 1.2}[clients])
            if clients > 1:
                yield Comparison(f"{work}, p99", "p99", ours, "Redis", by_redis, 1)
            yield Comparison(work, "rate", ours, "PostgreSQL", by_postgres, None if clients == 1 else 3)
            yield Comparison(work, "rate", ours, "a bare server", by_bare)
            if clients == 1:
                floor, = plan.take_turns(lambda seed: load("floor", seed, count, plan.folder()))
                yield Comparison(work, "rate", ours, "write and fdatasync", floor, 0.8)

        ours, by_redis = plan.take_turns(
            lambda seed: load("follow", seed, plan.appends // 4, "donelog", store.socket),
            lambda seed: load("follow", seed, plan.appends // 4, "redis", redis.socket))
        yield Comparison("Append to subscriber, p99", "p99", ours, "Redis", by_redis, 1)


def sustaining(plan: Plan) -> Iterator[Comparison]:
    """Long enough for RocksDB to compact, and for Redis to rewrite its file. Each round starts empty."""
    lags: list[Sample] = []

    def to_donelog(seed: int) -> Sample:
        with closing(Donelog(plan.folder())) as store:
            before = store.head()
            sample = load("append", seed, plan.sustained, "donelog", store.socket, 64)
            lags.append(store.lag())
            expect("appended events", store.head() - before, plan.sustained)
            return sample

    def to_redis(seed: int) -> Sample:
        with closing(Redis(plan.folder())) as redis:
            sample = load("append", seed, plan.sustained, "redis", redis.socket, 64)
            expect("entries in Redis", redis.size(), plan.sustained)
            return sample

    ours, theirs = plan.take_turns(to_donelog, to_redis)
    work = f"{plan.sustained:,} appends, 64 clients"
    yield Comparison(work, "rate", ours, "Redis", theirs, 1.2)
    yield Comparison(f"{work}, p99", "p99", ours, "Redis", theirs, 1)
    yield Comparison(f"{work}, the slowest", "most", ours, "Redis", theirs)
    yield Comparison("The projections' lag after them", "p50", lags)


def sourcing(plan: Plan) -> Iterator[Comparison]:
    """Aggregates take turns, so their events lie far apart. Each round starts with 5 in each, and ends with 15."""
    streams = plan.appends // 80 * 16

    def to_donelog(seed: int) -> Sample:
        with closing(Donelog(plan.folder())) as store:
            before = store.head()
            load("aggregate", seed + 10**6, 5 * streams, store.socket, 16, streams)
            sample = load("aggregate", seed, 10 * streams, store.socket, 16, streams)
            expect("appended events", store.head() - before, 15 * streams)
            return sample

    with closing(Postgres(plan.folder())) as postgres:
        def to_postgres(seed: int) -> Sample:
            postgres.query("truncate events")
            postgres.load_and_append(seed + 10**6, 5 * streams, 16, streams)
            return postgres.load_and_append(seed, 10 * streams, 16, streams)

        ours, theirs = plan.take_turns(to_donelog, to_postgres)
    yield Comparison("Load an aggregate and append, 16 clients", "rate", ours, "PostgreSQL", theirs, 2)


def importing(plan: Plan) -> Iterator[Comparison]:
    events = plan.events()
    stores: list[Donelog] = []
    databases: list[Sqlite] = []

    def into_donelog(_: int) -> Sample:
        with closing(Donelog(plan.folder())) as store:
            stores.append(store)
            before = store.head()
            sample = timed(plan.imported, *store.command, "import", events)
            expect("imported events", store.head() - before, plan.imported)
            return sample

    def into_sqlite(_: int) -> Sample:
        databases.append(Sqlite(plan.folder()))
        sample = load("sqlite", events, databases[-1].file)
        expect("rows in SQLite", databases[-1].size(), plan.imported)
        return {"rate": sample["rate"]}

    def into_redis(_: int) -> Sample:
        with closing(Redis(plan.folder())) as redis:
            sample = load("pipeline", events, redis.socket)
            expect("entries in Redis", redis.size(), plan.imported)
            return {"rate": sample["rate"]}

    ours, by_sqlite, by_redis = plan.take_turns(into_donelog, into_sqlite, into_redis)
    yield Comparison(f"`import` of {plan.imported:,}", "rate", ours, "SQLite", by_sqlite, 3)
    yield Comparison(f"`import` of {plan.imported:,}", "rate", ours, "Redis", by_redis, 1)
    with closing(stores[-1]) as store:
        expect("printed records", len(run(*store.command, "log", "--json").splitlines()), store.head())
        time.sleep(2)  # For any compaction that the stop cut short.
        ours, theirs = plan.take_turns(lambda _: timed(plan.imported, *store.command, "log", "--json"),
                                       lambda _: timed(plan.imported, *databases[-1].command, "select * from events"))
    yield Comparison("`log --json`", "rate", ours, "sqlite3", theirs, 1)
    ours, theirs = ([{"bytes": bytes_in(f) / plan.imported}] for f in (stores[-1].folder, databases[-1].folder))
    yield Comparison("Disk for each event", "bytes", ours, "SQLite", theirs, 2)


def scaling(plan: Plan) -> Iterator[Comparison]:
    at = f"at {plan.large:,} events"
    with closing(Donelog(plan.folder())) as small, closing(Donelog(plan.folder())) as large:
        small.import_generated(next(SEEDS), 10_000)
        start = time.monotonic()
        expect("imported events", large.import_generated(next(SEEDS), plan.large)["added"], plan.large)
        rate = plan.large / (time.monotonic() - start)
        yield Comparison(f"Sustained `import` of {plan.large:,}", "rate", [{"rate": rate}])
        yield Comparison("The projections' lag after it", "p50", [large.lag()])
        for words in (["status", "first"], ["inbox"], ["hook"], ["finish", "task-{}", "done", "--no-wake"]):
            ours, theirs = plan.take_turns(lambda _: load("spawn", plan.processes, *large.command, *words),
                                           lambda _: load("spawn", plan.processes, *small.command, *words))
            yield Comparison(f"`{words[0]}` {at}", "p50", ours, "10,000 events", theirs, 1 / 1.25)
        yield Comparison(f"The owner's peak memory {at}", "bytes", [{"bytes": large.peak_bytes()}], target=128e6)

        def start_after(end: Callable[[], None], seed: int) -> Sample:
            load("append", seed * 2 + (end == large.kill) + 1000, 6000, "donelog", large.socket, 16)
            end()
            return {"p50": load("spawn", 1, *large.command, "status", "first")["p50"]}

        stopped, killed = plan.take_turns(lambda seed: start_after(large.close, seed),
                                          lambda seed: start_after(large.kill, seed))
        yield Comparison(f"Cold start {at}", "p50", stopped, target=1)
        yield Comparison("The same after SIGKILL", "p50", killed, target=1)


def finishes_while(store: Donelog, goes_on: Callable[[], bool]) -> Sample:
    laps: list[float] = []
    while goes_on() or not laps:
        start = time.monotonic()
        run(*store.command, "finish", f"meanwhile-{next(SEEDS)}", "done", "--no-wake")
        laps.append(time.monotonic() - start)
        time.sleep(0.005)
    laps.sort()
    return {"p50": laps[len(laps) // 2], "p99": laps[len(laps) * 99 // 100]}


def caring(plan: Plan) -> Iterator[Comparison]:
    """One run at each size. Each job has an owner of its own, so that the peak is that job's."""
    for events in (plan.large // 10, plan.large):
        with closing(Donelog(plan.folder())) as store:
            def fill(hundredths: range) -> None:
                for part in hundredths:
                    store.import_generated(next(SEEDS), events // 100)
                    store.post("/v1/events", [{"specversion": "1.0", "source": "shop", "id": f"{part}-{i}", "type": "paid",
                                               "tags": "customer:c1", "data": {"card": i}} for i in range(10)])

            def rows(work: str, sample: Sample) -> Iterator[Comparison]:
                yield Comparison(f"`finish` while {work}, of {events:,}, p99", "p99", [sample], target=0.05)
                yield Comparison("The owner's peak", "bytes", [{"bytes": store.peak_bytes()}])

            def job(work: str, *words: object) -> Generator[Comparison, None, Any]:
                store.close()
                start = time.monotonic()
                command = [str(word) for word in (*store.command, "--json", *words)]
                store.ask("status", "first")
                with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                    yield from rows(work, finishes_while(store, lambda: process.poll() is None))
                    yield Comparison("The job's own time", "p50", [{"p50": time.monotonic() - start}])
                    return json.loads(process.communicate()[0])

            fill(range(90))
            old = time.time()
            time.sleep(3)
            fill(range(90, 100))
            findings = store.folder / "donelog.care"
            store.close()
            findings.unlink(missing_ok=True)
            store.ask("status", "first")
            await_true(findings.exists)
            end = time.monotonic() + 15
            yield from rows("the owner checks its tables", finishes_while(
                store, lambda: time.monotonic() < end and "checked" not in json.loads(findings.read_text())))
            erased = yield from job("1,000 scattered records are erased",
                                    "redact", "--tag", "customer:c1", "--reason", "a test")
            expect("erased records", erased["records"], 1000)
            before = bytes_in(store.folder)
            archived = yield from job("90% are archived",
                                      "archive", "--older-than", f"{int(time.time() - old)}s", plan.folder())
            expect("archived hundredths", round(100 * archived["records"] / events), 90)
            yield Comparison("The store after that", "bytes", [{"bytes": bytes_in(store.folder)}],
                             "before", [{"bytes": before}], 2)


def relaying(plan: Plan) -> Iterator[Comparison]:
    events = plan.events()
    ours, theirs = plan.take_turns(lambda _: relayed_rate(plan.folder(), events),
                                   lambda _: plain_rate(plan.folder(), events))
    yield Comparison(f"Relay of {plan.imported:,}, store to store", "rate", ours, "plain publishing", theirs, 0.5)
    delays, = plan.take_turns(lambda _: wake_delay(plan.folder(), plan.processes))
    yield Comparison("`finish` to a wake on another store, p99", "p99", delays, target=0.1)


def main() -> None:
    parts = {"finish": finishing, "crowd": crowding, "append": appending, "sustain": sustaining, "aggregate": sourcing,
             "import": importing, "replay": replaying, "scale": scaling, "tasks": accumulating, "growth": growing,
             "backlog": piling_up, "query": querying, "share": sharing, "observe": observing, "output": printing,
             "stats": counting, "serve": serving, "care": caring, "relay": relaying}
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="smaller sizes, in about a minute")
    parser.add_argument("--json", action="store_true", help="one object for the machine, then one for each row")
    parser.add_argument("--only", action="append", choices=parts, help="run just this part")
    parser.add_argument("--rounds", type=int, help="take so many turns, where a result is within the noise")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the ratios, as SVG")
    parser.add_argument("--dir", default="/var/tmp", help="a folder on the disk to measure (default: %(default)s)")
    flags = parser.parse_args()

    cpu = next((line.split(":")[1].strip() for line in open("/proc/cpuinfo") if line.startswith("model name")), "")
    setting = {"cpu": cpu, "cores": os.cpu_count(), "linux": os.uname().release,
               "donelog": run(DONELOG, "--version").split()[1],
               "redis": Redis.version(), "sqlite": Sqlite.version(), "postgresql": Postgres.version()}
    print(json.dumps(setting) if flags.json else ", ".join(f"{k} {v}" for k, v in setting.items()) + "\n", flush=True)
    comparisons: list[Comparison] = []
    with tempfile.TemporaryDirectory(prefix="donelog-bench-", dir=flags.dir) as scratch:
        os.chmod(scratch, 0o711)  # PostgreSQL may run as another user.
        rounds = flags.rounds or (3 if flags.quick else 5)
        sizes = ((50, 1000, 35_000, 60_000, 200_000, 1000, 40_000, 10**8) if flags.quick else
                 (300, 5000, 500_000, 300_000, 10_000_000, 20_000, 1_000_000, 10**9))
        for name in flags.only or parts:
            print(f"Measuring: {name}", file=sys.stderr)
            comparisons += parts[name](Plan(Path(scratch), rounds, *sizes))
    print("\n".join(json.dumps(row.as_json()) for row in comparisons) if flags.json else table(comparisons))
    if flags.chart:
        flags.chart.write_text(chart(comparisons))


if __name__ == "__main__":
    main()
