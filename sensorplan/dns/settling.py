"""From a cold start to settled turbulence: a small box first, then the whole one tiled from it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sensorplan.common.progress import Progress
from sensorplan.dns.health import check_health
from sensorplan.dns.setup import Setup, bulk_speed
from sensorplan.dns.solver import Solver, State
from sensorplan.dns.start import noisy_state, seed_setup, tiled_state

SETTLING_TURNOVERS = 3.5
"""In units of h / u_tau, for the small box and again for the whole one."""
_BREAKDOWN_PLUS = 150.0
_CHUNK_PLUS = 5.0


@dataclass(frozen=True, kw_only=True)
class Phase:
    name: str
    setup: Setup
    chunks: int
    step_share: float
    """Of the usual time step: young flow is more violent than settled flow."""


def plan_settling(setup: Setup, *, duration: float | None, cold: bool) -> list[Phase]:
    """`duration` is the viscous time discarded in the whole box. A warm start needs that phase alone."""
    usual = SETTLING_TURNOVERS * setup.re_tau
    seed = seed_setup(setup)

    def phase(name: str, box: Setup, time: float, step_share: float) -> Phase:
        return Phase(name=name, setup=box, chunks=math.ceil(time / _CHUNK_PLUS), step_share=step_share)

    last = phase("Settling", setup, usual if duration is None else duration, 1.0)
    if not cold:
        return [last]
    phases = [phase("Breaking down", seed, _BREAKDOWN_PLUS, 0.6)]
    if seed != setup:
        phases += [phase("Settling a small box", seed, usual, 1.0), phase("Tiling", setup, 2 * _CHUNK_PLUS, 0.6)]
    return [*phases, last]


def settle(
    phases: list[Phase],
    state: State | None,
    *,
    chunks_done: int,
    seed: int,
    make_solver: Callable[[Setup, State], Solver],
    on_chunk: Callable[[Solver, int], None],
    progress: Progress,
) -> State:
    """Run what is left of `phases`, with the bulk speed held. `on_chunk` is given the chunks done."""
    state = noisy_state(phases[0].setup, np.random.default_rng([seed, 0])) if state is None else state
    first_chunk = 0
    for phase in phases:
        remaining = range(max(chunks_done - first_chunk, 0), phase.chunks)
        if remaining:
            if state.v.shape[1] != math.prod(phase.setup.spectral_shape):
                state = tiled_state(state, phases[0].setup, phase.setup, np.random.default_rng([seed, 1]))
            solver = make_solver(phase.setup, state)
            solver.held_bulk_speed = bulk_speed(phase.setup.re_tau)
            solver.set_time_step(phase.step_share * phase.setup.time_step_plus)
            for chunk in remaining:
                advance(solver, math.ceil(_CHUNK_PLUS / solver.time_step - 1e-6))
                on_chunk(solver, first_chunk + chunk + 1)
                progress(phase.name, chunk + 1, phase.chunks)
            state = solver.state
        first_chunk += phase.chunks
    return state


def advance(solver: Solver, steps: int) -> None:
    with np.errstate(over="ignore", invalid="ignore"):
        for step in range(1, steps + 1):
            solver.step()
            if step % 20 == 0 or step == steps:
                check_health(solver)
