"""The claims of Cremades et al., each with a fixed test, beside what a study measured."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from sensorplan.common.records import mean_nmse
from sensorplan.fields.names import INPUTS, OUTPUTS
from sensorplan.importance.definitions import REMOVED_SHARES
from sensorplan.importance.findings import Claim, Findings, TopClusters

Outcome = tuple[str, bool]
_SHEARS = ("tau_x", "tau_z")
_SHARES = np.array(REMOVED_SHARES["most"])


class _Untestable(Exception):
    """The study lacks what a claim is about."""


class _Test(NamedTuple):
    topic: str
    paper: str
    test: str
    run: Callable[[Findings], Outcome]


def judge_claims(findings: Findings) -> tuple[Claim, ...]:
    claims = []
    for topic, paper, test, run in _TESTS:
        holds: bool | None
        try:
            measured, outcome = run(findings)
            holds = bool(outcome)
        except _Untestable as reason:
            measured, holds = str(reason), None
        claims.append(Claim(topic=topic, paper=paper, test=test, measured=measured, holds=holds))
    return tuple(claims)


def _need(findings: Findings, *inputs: str) -> None:
    if missing := [name for name in inputs if name not in findings.importance_share["u"]]:
        raise _Untestable(f"the model has no {' or '.join(missing)}")


def _top(findings: Findings, output: str, name: str) -> TopClusters:
    _need(findings, name)
    if not findings.clusters[output][name].count:
        raise _Untestable("no clusters")
    return findings.clusters[output][name]


def _removal_curve(findings: Findings, name: str) -> np.ndarray:
    """The mean over u, v and w of the NMSE with the points that matter most to each removed."""
    _need(findings, name)
    if findings.removal is None:
        raise _Untestable("removal was not run")
    return np.array([findings.removal[output][name].nmse["most"].y for output in OUTPUTS], float).mean(axis=0)


def _span(values: Iterable[float]) -> str:
    values = list(values)
    low, high = f"{min(values):.0%}", f"{max(values):.0%}"
    return low if low == high else f"{low} to {high}"


def _error(findings: Findings) -> Outcome:
    nmse = mean_nmse(findings.nmse)
    return f"{findings.paper_error:.3%}, which is a mean NMSE of {nmse:.3f}", findings.paper_error < 0.01


def _most_important(findings: Findings) -> Outcome:
    _need(findings, *INPUTS)
    shares = findings.importance_share.values()
    holds = all(max(share, key=share.__getitem__) == "p" for share in shares)
    return "; ".join(f"{name} {_span(share[name] for share in shares)}" for name in INPUTS), holds


def _typical_size(findings: Findings) -> Outcome:
    sizes = {output: size for output in OUTPUTS if (size := _top(findings, output, "p").median_size)}
    holds = all(abs(length / 80 - 1) <= 0.25 and abs(width / 40 - 1) <= 0.25 for length, width in sizes.values())
    return ", ".join(f"{length:.0f} x {width:.0f} ({output})" for output, (length, width) in sizes.items()), holds


def _size_range(findings: Findings) -> Outcome:
    top = _top(findings, "u", "p")
    assert top.length_plus and top.width_plus and top.share_in_paper_range is not None
    return (
        f"{top.share_in_paper_range:.0%}; 5th to 95th percentile {top.length_plus.p5:.0f} to {top.length_plus.p95:.0f} "
        f"long, {top.width_plus.p5:.0f} to {top.width_plus.p95:.0f} wide",
        top.share_in_paper_range >= 0.9,
    )


def _deciles(findings: Findings) -> Outcome:
    _top(findings, "u", "p")
    counts = findings.clusters_by_decile["u"]["p"]
    share = (counts[0] + counts[-1]) / sum(counts)
    return f"{share:.0%}", share >= 0.9


def _mean_input(findings: Findings) -> Outcome:
    low, median, high = _top(findings, "u", "p").mean_input_quartiles or ()
    return f"median {median:.1f}, quartiles {low:.1f} to {high:.1f}", 1 <= median <= 2


def _overlap(side: str, limit: float) -> Callable[[Findings], Outcome]:
    def run(findings: Findings) -> Outcome:
        shares = [getattr(pair, side) for by_input in findings.overlap.values() for pair in by_input.values()]
        return _span(shares), max(shares) < limit

    return run


def _removing_pressure(findings: Findings) -> Outcome:
    curve = _removal_curve(findings, "p")
    peak = _SHARES[curve.argmax()]
    return f"NMSE peaks at {curve.max():.2f} with {peak:.0%} removed, and ends at {curve[-1]:.2f}", 0.2 <= peak <= 0.45


def _removing_shear(findings: Findings) -> Outcome:
    pressure = _removal_curve(findings, "p").max()
    tails = {name: _removal_curve(findings, name)[_SHARES >= 0.2] for name in _SHEARS}
    holds = all(tail.max() < pressure / 2 and tail.min() >= 0.7 * tail.max() for tail in tails.values())
    spans = ", ".join(f"{name} {tail.min():.2f} to {tail.max():.2f}" for name, tail in tails.items())
    return f"NMSE for {spans}; pressure peaks at {pressure:.2f}", holds


def _half_error(findings: Findings) -> Outcome:
    if findings.removal is None:
        raise _Untestable("removal was not run")
    shares = np.array([pair.half_error_share.y for pair in findings.removal["u"].values()], float)[:, _SHARES >= 0.2]
    return _span(shares.ravel()), shares.min() >= 0.1 and shares.max() <= 0.2


def _streaks(findings: Findings) -> Outcome:
    share = _top(findings, "u", "p").low_speed_share or 0.0
    return f"{share:.0%}", share > 0.5


def _sweeps(findings: Findings) -> Outcome:
    quadrants = {name: [_top(findings, output, name).quadrant_shares or {} for output in OUTPUTS] for name in _SHEARS}
    holds = all(max(each, key=each.__getitem__) == "sweep" for pairs in quadrants.values() for each in pairs)
    return "; ".join(
        f"{name}: sweeps {_span(each['sweep'] for each in pairs)}, ejections "
        f"{_span(each['ejection'] for each in pairs)}"
        for name, pairs in quadrants.items()
    ), holds


_TESTS = (
    _Test("Error", "lower than 1%", "equation 6, in the paper's unit, is under 1%", _error),
    _Test(
        "Most important input", "pressure, for u, v and w", "pressure has the largest share for each", _most_important
    ),
    _Test("Typical pressure cluster", "about 80 x 40 wall units", "all medians are within 25% of that", _typical_size),
    _Test("Range of sizes", "20 to 120 wall units", "90% of top clusters (u, p) have both sides in it", _size_range),
    _Test("Deciles that form clusters", "only the first and last", "they hold 90% of clusters (u, p)", _deciles),
    _Test(
        "Mean input in a top cluster", "1 to 2 standard deviations", "the median (u, p) lies in that range", _mean_input
    ),
    _Test("Top 20%: importance and input intensity", "overlap under 60%", "true of every pair", _overlap("input", 0.6)),
    _Test(
        "Top 20%: importance and output intensity", "overlap under 45%", "true of every pair", _overlap("output", 0.45)
    ),
    _Test(
        "Removing pressure", "error peaks near 30% removed, then falls", "the peak is at 20 to 45%", _removing_pressure
    ),
    _Test(
        "Removing shear",
        "a plateau far below pressure",
        "from 20% on, each stays within 30% of its peak and under half of pressure's",
        _removing_shear,
    ),
    _Test(
        "Half of the error",
        "lies in 10 to 20% of the output",
        "true of u for every input, from 20% removed on",
        _half_error,
    ),
    _Test(
        "Top pressure clusters", "lie under low-speed streaks", "most of them (u, p) have u below its mean", _streaks
    ),
    _Test("Top shear clusters", "lie under sweeps", "sweeps are the commonest quadrant for all six pairs", _sweeps),
)
