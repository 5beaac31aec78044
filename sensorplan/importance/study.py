"""The whole study in one pass over the snapshots."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from sensorplan.common.checkpoints import Checkpoint
from sensorplan.common.progress import Progress
from sensorplan.estimator.feed import Feed
from sensorplan.estimator.model import Model
from sensorplan.fields.blocks import assign_blocks
from sensorplan.importance.cluster_statistics import tally_clusters
from sensorplan.importance.example import make_example
from sensorplan.importance.explainer import Explainer, additivity_error
from sensorplan.importance.findings import Example
from sensorplan.importance.point_statistics import tally_points
from sensorplan.importance.removal import tally_removal
from sensorplan.importance.snapshot import Explained
from sensorplan.importance.spool import Spool
from sensorplan.importance.tally import Tally

CHECKPOINT_SECONDS = 15.0


@dataclass
class Study:
    """A study in progress. With a checkpoint it resumes, and spools "clusters" and "attributions" as asked."""

    model: Model
    feed: Feed
    explainer: Explainer
    indices: Sequence[int]
    removal_snapshots: int
    checkpoint: Checkpoint | None = None
    spooled: Sequence[str] = ()
    tally: Tally = field(default_factory=Tally)
    example: Example | None = None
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

    def _run_on(self, progress: Progress) -> None:
        saved_at = time.monotonic()
        for tally, spooled in self._measured(int(self.tally.get("snapshots", 0))):
            self.tally.merge(tally)
            for name, spool in self.spools.items():
                spool.append(spooled[name])
            if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                self._save()
                saved_at = time.monotonic()
            progress("Explaining", int(self.tally["snapshots"]), len(self.indices))

    def discard_working_files(self) -> None:
        if self.checkpoint is not None:
            self.checkpoint.remove()
        for spool in self.spools.values():
            spool.path.unlink()

    def _measured(self, start: int) -> Iterator[tuple[Tally, dict[str, np.ndarray]]]:
        """One snapshot's statistics are taken while the next is being explained."""
        blocks = assign_blocks(self.feed.dataset.times[list(self.indices)])
        with_removal = np.linspace(0, len(self.indices) - 1, self.removal_snapshots).round()
        with ThreadPoolExecutor(1) as pool:
            previous: Future | None = None
            for position, (wall, truth) in enumerate(self.feed.snapshots(self.indices[start:]), start):
                explanation = self.explainer.explain(wall, truth)
                snapshot = Explained(
                    card=self.model.card, grid=self.feed.grid, wall=wall, truth=truth, explanation=explanation
                )
                if previous is not None:
                    yield previous.result()
                previous = pool.submit(self._measure, snapshot, position, blocks[position], position in with_removal)
            if previous is not None:
                yield previous.result()

    def _measure(
        self, snapshot: Explained, position: int, block: int, with_removal: bool
    ) -> tuple[Tally, dict[str, np.ndarray]]:
        tally, table = tally_clusters(snapshot)
        tally.merge(tally_points(snapshot))
        tally[f"sizes_of_block_{block}"] = tally["sizes"][0]
        tally["largest_additivity_error"] = np.array(
            additivity_error(snapshot.explanation, snapshot.truth, self.explainer.reference_estimate)
        )
        if with_removal:
            tally.merge(tally_removal(snapshot, self.model, seed=position))
        if position == 0:
            self.example = make_example(snapshot, self.model, time=self.feed.dataset.times[self.indices[0]])
        return tally, {"clusters": table, "attributions": snapshot.explanation.attributions}

    def _restore(self) -> None:
        if self.checkpoint is None:
            return
        saved = self.checkpoint.load()
        if saved is not None:
            self.tally, self.example = Tally(saved.arrays), Example.model_validate(saved.counters["example"])
        for name in self.spooled:
            path = self.checkpoint.path.with_name(f".{name}.spool")
            self.spools[name] = Spool(path, size=saved.counters[name] if saved else 0)

    def _save(self) -> None:
        if self.checkpoint is not None and self.example is not None:
            sizes = {name: spool.size for name, spool in self.spools.items()}
            self.checkpoint.save(self.tally, sizes | {"example": self.example.model_dump(mode="json")})
