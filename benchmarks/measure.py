"""Time and peak memory of the command line, shared by the benchmarks. Run them on a quiet Linux machine."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def run(*arguments: object) -> tuple[float, float]:
    """Seconds and peak gigabytes of one `sensorplan` command, whose files are thrown away."""
    with tempfile.TemporaryDirectory() as folder:
        words = [str(each.resolve() if isinstance(each, Path) else each) for each in arguments]
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "sensorplan", *words],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"Failed: sensorplan {' '.join(words)}")
        return time.perf_counter() - start, usage.ru_maxrss / 1e6


def judge(name: str, value: float, unit: str, *, at_most: float | None = None, at_least: float | None = None) -> None:
    met = value <= at_most if at_most is not None else at_least is None or value >= at_least
    target = f"at most {at_most:g}" if at_most is not None else f"at least {at_least:g}" if at_least is not None else ""
    print(
        f"{name}: {value:.3g} {unit}".rstrip() + (f" ({target}: {'met' if met else 'MISSED'})" if target else ""),
        flush=True,
    )
