"""The sizes of a run, and how contenders take turns."""

import itertools
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from contenders import LOAD, Sample, load

SEEDS = itertools.count(1)


@dataclass
class Plan:
    scratch: Path
    rounds: int
    processes: int
    appends: int  # From one client. More clients make eight times as many.
    sustained: int
    imported: int
    large: int
    open_endings: int
    tasks: int
    output_bytes: int

    def folder(self) -> Path:
        return self.scratch / str(next(SEEDS))

    def events(self) -> Path:
        path = self.folder()
        with path.open("w") as file:
            subprocess.run([LOAD, "events", "0", str(self.imported)], stdout=file, check=True)
        os.sync()
        return path

    def take_turns(self, *contenders: Callable[[int], Sample]) -> list[list[Sample]]:
        """Gives each the same seed in a round, and lets each go first in turn."""
        samples: list[list[Sample]] = [[] for _ in contenders]
        for turn in range(self.rounds):
            seed = next(SEEDS)
            for offset in range(len(contenders)):
                index = (turn + offset) % len(contenders)
                samples[index].append(contenders[index](seed))
        return samples


def timed(count: int, *words: object) -> Sample:
    return {"rate": count / load("spawn", 1, *words)["p50"]}
