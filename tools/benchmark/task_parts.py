"""The parts of the benchmark that are about tasks."""

import json
import resource
import shlex
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import pairwise, product

from contenders import LOAD, Donelog, Postgres, Sample, Sqlite, await_true, expect, load, run
from plan import SEEDS, Plan, timed
from report import Comparison


def finishing(plan: Plan) -> Iterator[Comparison]:
    sqlite = Sqlite(plan.folder())
    insert = ("pragma synchronous = full; insert into events (id, stream, version, event) "
              f"values ('{{}}', '{{}}', 1, '{run(LOAD, 'events', 0, 1)}')")
    with closing(Donelog(plan.folder())) as store:
        before = store.head()
        ours, theirs, floor = plan.take_turns(
            lambda _: load("spawn", plan.processes, *store.command, "finish", "task-{}", "done"),
            lambda _: load("spawn", plan.processes, *sqlite.command, insert),
            lambda _: load("spawn", plan.processes, shutil.which("true")))
        expect("results and endings", store.head() - before, 2 * plan.rounds * plan.processes)
    expect("rows in SQLite", sqlite.size(), plan.rounds * plan.processes)
    yield Comparison("`finish`, whole process", "p50", ours, "sqlite3", theirs, 2)
    yield Comparison("`finish`, whole process", "p50", ours, "an empty process", floor)


def observing(plan: Plan) -> Iterator[Comparison]:
    with closing(Donelog(plan.folder())) as store:
        def hook(name: str) -> Callable[[int], Sample]:
            return lambda seed: load("spawn", plan.processes, *store.command, "observe", json.dumps(
                {"hook_event_name": name, "session_id": f"{name}{seed}", "last_assistant_message": "Done. " * 50}))

        turns, tools = plan.take_turns(hook("Stop"), hook("PostToolUse"))
        expect("alerts", len(run(*store.command, "log", "--type", "task.overdue", "--json").splitlines()),
               plan.rounds * plan.processes)
    yield Comparison("`observe` of a finished turn, whole process", "p50", turns, target=0.005)
    yield Comparison("`observe` of a tool's use", "p50", tools)


def crowding(plan: Plan) -> Iterator[Comparison]:
    """Many executors finish at once, and the collector looks meanwhile."""
    count, work = 8 * plan.appends, "`finish` over the socket, 64 clients"
    with closing(Donelog(plan.folder())) as store, closing(Postgres(plan.folder())) as postgres:
        ours, plain, by_postgres = plan.take_turns(
            lambda seed: store.finish_many(seed, count),
            lambda seed: load("append", seed, count, "donelog", store.socket, 64),
            lambda seed: postgres.finish(seed, count // 2, 64))
        yield Comparison(work, "rate", ours, "plain appends", plain, 0.3)
        yield Comparison(work, "rate", ours, "PostgreSQL", by_postgres, 2)

        def meanwhile(*words: str) -> Sample:
            before = store.head()
            crowd = [LOAD, "finish", next(SEEDS), 1000 * plan.processes, store.socket, 64]
            with subprocess.Popen([str(word) for word in crowd], stdout=subprocess.DEVNULL) as process:
                await_true(lambda: store.head() > before)
                sample = load("spawn", plan.processes, *store.command, *words)
                expect("the exit status of the crowd", process.poll(), None)
                process.kill()
            return sample

        hooks, statuses = plan.take_turns(lambda _: meanwhile("hook"), lambda _: meanwhile("status", "first"))
        yield Comparison("`hook` meanwhile, p99", "p99", hooks, target=0.01)
        yield Comparison("`status TASK` meanwhile, p99", "p99", statuses, target=0.01)


def replaying(plan: Plan) -> Iterator[Comparison]:
    """Each task has a result, an ending and an acknowledgement. A replay gains where those are close together."""
    tasks = plan.tasks // 10
    for step, when in ((500, "acknowledged 500 at a time"), (tasks, "acknowledged at the end")):
        with closing(Donelog(plan.folder())) as store:
            for _ in range(tasks // step):
                store.finish_many(next(SEEDS), step)
                run(*store.command, "ack", "--all")
            events = store.head()
            verified, rebuilt = plan.take_turns(lambda _: timed(events, *store.command, "verify"),
                                                lambda _: timed(events, *store.command, "rebuild"))
        yield Comparison(f"`verify` of {3 * tasks:,} task events, {when}", "rate", verified, target=200_000)
        yield Comparison("`rebuild` of them", "rate", rebuilt, target=200_000)


def growing(plan: Plan) -> Iterator[Comparison]:
    """Commands that go through every task, by the processor time of client and owner for each task.

    The smallest store fits in memory. The largest takes minutes, so it has one round.
    """
    sizes = (plan.tasks // 100, plan.tasks // 10, plan.tasks)
    commands = {"`doctor`": ["doctor"], "`status --as-of`": ["status", "--as-of"], "`ack --all`": ["ack", "--all"]}
    costs: dict[tuple[str, int], list[Sample]] = defaultdict(list)
    for tasks in (*sizes[:2] * plan.rounds, sizes[2]):
        with closing(Donelog(plan.folder())) as store:
            store.finish_many(next(SEEDS), tasks)
            for name, words in commands.items():
                command = [*store.command, *words, *([store.head() // 2] if "--as-of" in words else [])]
                time.sleep(0.5)  # For what the owner has left to do.
                before = store.cpu_seconds() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                status = subprocess.run([str(word) for word in command], stdout=subprocess.DEVNULL).returncode
                spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) + store.cpu_seconds() - before
                expect(f"the exit status of {name}", status, 1 if "doctor" in words else 0)  # There is no runner.
                costs[name, tasks].append({"rate": tasks / spent})
    for name, (few, many) in product(commands, pairwise(sizes)):
        yield Comparison(f"{name} of {many:,} tasks, for each second of CPU", "rate", costs[name, many],
                         f"{few:,} tasks", costs[name, few], 1 / 1.25)


def accumulating(plan: Plan) -> Iterator[Comparison]:
    """Two stores whose tasks have all finished and been acknowledged, but for a hundred."""
    few, at = plan.tasks // 100, f"at {plan.tasks:,} tasks"
    with closing(Donelog(plan.folder())) as small, closing(Donelog(plan.folder())) as large:
        for store, tasks in ((small, few), (large, plan.tasks)):
            store.finish_many(0, tasks)
            run(*store.command, "ack", "--all")
            store.finish_many(next(SEEDS), 100)
            (store.folder / "pickup.enabled").write_text("enabled\n")

        def compare(work: str, measure: Callable[[Donelog], Sample]) -> Comparison:
            ours, theirs = plan.take_turns(lambda _: measure(large), lambda _: measure(small))
            return Comparison(f"{work} {at}", "p50", ours, f"{few:,} tasks", theirs, 1 / 1.25)

        def command(*words: str) -> Callable[[Donelog], Sample]:
            return lambda store: load("spawn", plan.processes, *store.command, *words)

        def wake(store: Donelog) -> Sample:
            program = shlex.join(map(str, store.command))
            sample = load("spawn", plan.processes // 3, "/bin/sh", "-c", f"{program} finish woken-{{}} done && "
                          f"{program} pickup --once --wakes-per-hour 0 -- true")
            expect("the last event", store.ask("log", "--last", 1)[0]["event"]["type"], "task.wake_sent")
            return sample

        def start(store: Donelog) -> Sample:
            store.close()
            return {"p50": load("spawn", 1, *store.command, "status", "first")["p50"]}

        yield compare("`hook`", command("hook"))
        yield compare("`why`", command("why", f"job-0-{few // 2}"))
        yield compare("`status TASK`", command("status", f"job-0-{few // 2}"))
        yield compare("`finish`", command("finish", "task-{}", "done", "--no-wake"))
        yield compare("`finish` and its wake", wake)
        yield Comparison(f"The owner's peak memory {at}", "bytes", [{"bytes": large.peak_bytes()}], target=128e6)
        starts = compare("Cold start", start)
        yield starts
        yield Comparison(starts.work, "p50", starts.ours, target=0.5)


def piling_up(plan: Plan) -> Iterator[Comparison]:
    """One task id that runs again and again, and that nobody acknowledges."""
    few, many = plan.open_endings // 10, plan.open_endings
    with closing(Donelog(plan.folder())) as small, closing(Donelog(plan.folder())) as large:
        for store, count in ((small, few), (large, many)):
            load("attempts", count, store.socket)
            expect("open endings", store.ask("status", "job")[0]["open_count"], count)
        at, beside = f"with {many:,} open endings", f"{few:,} open"
        for command in ("verify", "rebuild"):
            ours, theirs = plan.take_turns(lambda _: timed(many, *large.command, command),
                                           lambda _: timed(few, *small.command, command))
            yield Comparison(f"`{command}` {at}, for each", "rate", ours, beside, theirs, 1 / 1.5)
        ours, theirs = plan.take_turns(lambda _: load("attempts", few // 20, large.socket),
                                       lambda _: load("attempts", few // 20, small.socket))
        yield Comparison(f"An attempt {at}", "p50", ours, beside, theirs, 1 / 1.5)
        for words in (["status"], ["hook"]):
            ours, theirs = plan.take_turns(lambda _: load("spawn", plan.processes, *large.command, *words),
                                           lambda _: load("spawn", plan.processes, *small.command, *words))
            yield Comparison(f"`{words[0]}` {at}", "p50", ours, beside, theirs, 1 / 1.5)


def printing(plan: Plan) -> Iterator[Comparison]:
    """An executor that does nothing but print, into a file."""
    output, peak = plan.folder(), plan.folder()
    script = (f"head -c {plan.output_bytes} /dev/zero; for pid in $PPID $(pgrep -x 'run-(output|companion)'); "
              f"do grep VmHWM /proc/$pid/status; done >{peak}")
    with closing(Donelog(plan.folder())) as store:
        def measure(flag: str) -> Sample:
            command = shlex.join([*map(str, store.command), "run", "t", "--finish-on-exit", flag, "--", "sh", "-c", script])
            sample = load("spawn", 1, "/bin/sh", "-c", f"{command} >{output}")
            expect("bytes of output", output.stat().st_size, plan.output_bytes)
            output.unlink()
            return {"p50": sample["p50"], "bytes": 1024 * sum(map(int, peak.read_text().split()[1::3]))}
        ours, theirs = plan.take_turns(lambda _: measure("--capture"), lambda _: measure("--no-capture"))
    yield Comparison(f"`run` with {plan.output_bytes / 1e6:,.0f} MB of output", "p50", ours, "`--no-capture`", theirs)
    yield Comparison("The peaks of its processes, summed", "bytes", ours, "`--no-capture`", theirs)


def counting(plan: Plan) -> Iterator[Comparison]:
    """Adopted history of eight teams, with 20,000 tasks a week up to now."""
    now, adopted = datetime.now(UTC), 0
    with closing(Donelog(plan.folder())) as store:
        for tasks in (plan.tasks // 10, plan.tasks):
            for first in range(adopted, tasks, 4000):
                store.post("/v1/files", {"files": [
                    {"task": f"task-{n}", "name": f"task-{n}.done", "sha256": "0" * 64, "adopt": True, "team": f"dev{n % 8}",
                     "time": (now - timedelta(weeks=n / 20_000)).isoformat()} for n in range(first, first + 4000)]})
            adopted = tasks
            expect("tasks counted", sum(row["done"] for row in store.ask("stats")), tasks)
            whole, week = plan.take_turns(lambda _: load("spawn", 1, *store.command, "stats"),
                                          lambda _: load("spawn", 1, *store.command, "stats", "--since", "7d"))
            yield Comparison(f"`stats` of {tasks:,} tasks", "p50", whole)
            yield Comparison("The same for their last week", "p50", week, target=1)
