"""The whole study in one pass over the snapshots."""

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field

from sensorplan.common.checkpoints import Checkpoint
from sensorplan.common.cluster import in_runs, map_in_order
from sensorplan.common.progress import Progress
from sensorplan.importance.examiner import Examiner, Measured
from sensorplan.importance.findings import Example
from sensorplan.importance.spool import Spool
from sensorplan.importance.tally import Tally

CHECKPOINT_SECONDS = 15.0
_SNAPSHOTS_A_TASK = 4


@dataclass
class Study:
    """A study in progress. With a checkpoint it resumes, and spools the examiner's bulk results."""

    examiner: Examiner
    scheduler: str | None = None
    checkpoint: Checkpoint | None = None
    tally: Tally = field(default_factory=Tally)
    example: Example | None = None
    providers: set[str] = field(default_factory=set)
    spools: dict[str, Spool] = field(default_factory=dict)

    def keep_in(self, checkpoint: Checkpoint, *, resume: bool, force: bool) -> None:
        checkpoint.check_start(resume=resume, force=force)
        if not resume:
            checkpoint.remove()
        self.checkpoint = checkpoint

    def run(self, progress: Progress) -> None:
        self._restore()
        try:
            self._run_on(progress)
        except BaseException:
            if self.checkpoint is not None and not self.checkpoint.path.exists():
                self.discard_working_files()
            raise

    def discard_working_files(self) -> None:
        if self.checkpoint is not None:
            self.checkpoint.remove()
        for spool in self.spools.values():
            spool.path.unlink()

    def _run_on(self, progress: Progress) -> None:
        saved_at, count = time.monotonic(), len(self.examiner.indices)
        with closing(self._measured(range(int(self.tally.get("snapshots", 0)), count))) as snapshots:
            for measured in snapshots:
                self.tally.merge(measured.tally)
                self.example = self.example or measured.example
                self.providers.add(measured.provider)
                for name, spool in self.spools.items():
                    spool.append(measured.bulk[name])
                if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    self._save()
                    saved_at = time.monotonic()
                progress("Explaining", int(self.tally["snapshots"]), count)

    def _measured(self, positions: range) -> Generator[Measured, None, None]:
        """Snapshots merge one by one and in order, so a cluster gives the same sums to the bit."""
        if self.scheduler is None:
            yield from self.examiner.measure(positions)
            return
        pieces = in_runs(positions, _SNAPSHOTS_A_TASK)
        for several in map_in_order(Examiner.measure_all, self.examiner, pieces, scheduler=self.scheduler):
            yield from several

    def _restore(self) -> None:
        if self.checkpoint is None:
            return
        saved = self.checkpoint.load()
        if saved is not None:
            self.tally, self.example = Tally(saved.arrays), Example.model_validate(saved.counters["example"])
            self.providers = set(saved.counters.get("providers", ()))
        for name in self.examiner.bulk:
            path = self.checkpoint.path.with_name(f".{name}.spool")
            self.spools[name] = Spool(path, size=saved.counters[name] if saved else 0)

    def _save(self) -> None:
        if self.checkpoint is not None and self.example is not None:
            counters = {"example": self.example.model_dump(mode="json"), "providers": sorted(self.providers)}
            self.checkpoint.save(self.tally, counters | {name: spool.size for name, spool in self.spools.items()})
