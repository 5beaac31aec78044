"""`layout`: what the sensors must do, and the best array that can be built."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack, cast

import shapely

from sensorplan.common.errors import InputError
from sensorplan.common.files import PathLike
from sensorplan.common.progress import Progress, silent
from sensorplan.common.records import DataIdentity, Record, Result
from sensorplan.common.toml_files import refuse_unknown
from sensorplan.common.wording import si_pair
from sensorplan.conditions.options import FlowOptions
from sensorplan.conditions.point import Point
from sensorplan.conditions.quantities import Typed, height_plus, share
from sensorplan.fields.dataset import DataPaths, listed_paths
from sensorplan.importance.analysis import Analysis
from sensorplan.layout import job_options
from sensorplan.layout.array_options import ArrayOptions, ArrayReader
from sensorplan.layout.brief import Brief, make_brief, open_analysis
from sensorplan.layout.catalogue import Catalogue
from sensorplan.layout.checks import PartCheck, check_part
from sensorplan.layout.designer import Design, Designer
from sensorplan.layout.job import DEFAULT_TARGET_NMSE, Job
from sensorplan.layout.lattice import IdealLattice, ideal_lattice
from sensorplan.layout.panel_options import PanelOptions, read_panel
from sensorplan.layout.parts import Part
from sensorplan.layout.placed import Sensor
from sensorplan.layout.requirements import PaperComparison, compare_with_paper
from sensorplan.layout.rules import RuleOptions, read_rules
from sensorplan.layout.transfer import is_extrapolation, transfer_notes
from sensorplan.layout.typed_units import ToWallUnits, listed, quantity_named, words
from sensorplan.layout.verdict import VerdictName, judge
from sensorplan.workflows.conditions import conditions
from sensorplan.workflows.held_out import open_held_out

SAMPLE_BITS = 24
_BLIND = 0.95


class LayoutOptions(FlowOptions, RuleOptions, PanelOptions, job_options.DesignOptions, total=False):
    pass


class Acquisition(Record):
    channels: int
    sample_rate_hz: float
    bits: int
    bytes_per_s: float


class LayoutResult(Point, Brief, Result):
    """The condition is the point of the matrix at which the array does worst."""

    verdict: VerdictName
    verdict_reason: str
    binding_constraint: str
    binding_factor: float | None
    remedies: tuple[str, ...]
    expected_nmse: dict[str, float] | None
    """Of the refined estimate over the target, on held-out DNS."""
    extrapolated: bool
    """A flow's Re_tau is unknown, or more than three times the data's."""
    for_manufacture: bool
    height_plus: float
    height_m: float
    paper: PaperComparison
    checks: tuple[PartCheck, ...]
    acquisition: Acquisition | None
    scored_on: DataIdentity
    design: Design | None
    sensors: tuple[Sensor, ...]
    """The design's channels or, where nothing can be built, those of `ideal`."""
    ideal: IdealLattice
    job: Job


def layout(
    condition: PathLike | None = None,
    *,
    matrix: PathLike | None = None,
    analysis: Analysis | PathLike | None = None,
    height: Typed | None = None,
    statistics: PathLike | None = None,
    data: DataPaths | None = None,
    repeat: PathLike | None = None,
    progress: Progress = silent,
    **options: Unpack[LayoutOptions],
) -> LayoutResult:
    """The requirements for a flow, each sensor's verdict, and the best array on a panel within a budget.

    `condition`, `matrix` and the flow options are those of `conditions`. `analysis` is a result of `analyze` or its
    JSON file, and `statistics` and `data` are those of `whatif`; all default to the bundled ones for `height`.
    `repeat` is an earlier layout.json, whose job is run again without any of the files that described it.
    """
    named = {
        "condition": condition,
        "matrix": matrix,
        "height": height,
        "statistics": statistics,
        "analysis": analysis,
        **options,
    }
    given = {name: value for name, value in named.items() if value is not None}
    if repeat is not None:
        if given or listed_paths(data):
            raise InputError("--repeat takes the whole job from its file. Leave the other options out.")
        earlier = LayoutResult.load(Path(repeat), what="a layout written by `sensorplan layout`")
        brief = Brief(**{name: getattr(earlier, name) for name in Brief.model_fields})
        return _run(earlier.job, brief, [check.part for check in earlier.checks], earlier.options, progress)

    def among(kind: type) -> dict[str, Any]:
        return {name: value for name, value in given.items() if name in kind.__annotations__}

    refuse_unknown(options, LayoutOptions.__annotations__, where="", what="option of layout")
    points = conditions(condition, matrix=matrix, **among(FlowOptions)).points
    brief = make_brief(open_analysis(analysis, height_plus(height)), points, read_rules(among(RuleOptions)))
    of_design = cast(job_options.DesignOptions, among(job_options.DesignOptions))
    catalogue = Catalogue(listed(of_design.get("catalogue")))
    job = _job(
        points, brief, catalogue, cast(PanelOptions, among(PanelOptions)), of_design, statistics=statistics, data=data
    )
    typed = {
        name: listed(value) if isinstance(value, list | tuple) else str(value)
        for name, value in given.items()
        if not isinstance(value, Analysis)
    }
    return _run(job, brief, list(catalogue.parts.values()), typed, progress)


def _job(
    points: tuple[Point, ...],
    brief: Brief,
    catalogue: Catalogue,
    of_panel: PanelOptions,
    options: job_options.DesignOptions,
    *,
    statistics: PathLike | None,
    data: DataPaths | None,
) -> Job:
    wall = min((point.wall for point in points), key=lambda each: each.viscous_length_m)
    panel = read_panel(of_panel, viscous_length=wall.viscous_length_m)
    measure = {quantity_named(word, where="--measure") for word in words(options.get("measure"))} or set(brief.required)
    if lacking := sorted(measure - set(brief.required)):
        raise InputError(f"The analysis has no {' or '.join(lacking)}. Give --measure {','.join(brief.required)}.")
    parts = catalogue.named(words(options.get("sensor"))) or catalogue.default_choice()
    fixed, fixed_parts = (
        job_options.read_fixed(Path(path), catalogue, ToWallUnits(wall)) if (path := options.get("fixed")) else ([], [])
    )
    measure |= {name for part in fixed_parts for name in part.measures} & set(brief.required)
    parts = list({part.name: part for part in parts + fixed_parts if measure & set(part.measures)}.values())
    channels, cost = job_options.read_limits(options, has_target=panel.target is not None or "panel" in of_panel)
    job = Job(
        points=points,
        panel=panel,
        parts=tuple(parts),
        measure=tuple(name for name in brief.required if name in measure),
        fixed=tuple(fixed),
        max_channels=channels,
        max_cost=cost,
        target_nmse=share(options.get("target_nmse") or DEFAULT_TARGET_NMSE, option="--target-nmse"),
        array_options={
            name: listed(value) if name == "noise" else str(value)
            for name, value in options.items()
            if name in job_options.ARRAY_OPTIONS
        },
        height_plus=brief.model.card.height_plus,
        statistics=None if statistics is None else str(statistics),
        data=tuple(map(str, listed_paths(data))),
    )
    job_options.check_job(job)
    return job


def _run(
    job: Job, brief: Brief, catalogue: Sequence[Part], options: Mapping[str, Any], progress: Progress
) -> LayoutResult:
    media = {point.fluid for point in job.points}
    parts = (*job.parts, *(part for part in catalogue if part.name not in {each.name for each in job.parts}))
    checks = {
        part.name: check_part(part, brief.required, media=media)
        for part in parts
        if set(part.measures) & set(brief.required)
    }
    held_out = open_held_out(job.data, statistics=job.statistics, height=job.height_plus)
    if lacking := sorted(set(job.measure) - set(held_out.frames.inputs)):
        raise InputError(
            f"The statistics lack {' and '.join(lacking)}. Give --measure {','.join(held_out.frames.inputs)}."
        )

    def reader(point: Point) -> ArrayReader:
        known = {part.name: part for part in job.parts}
        return ArrayReader(
            cast(ArrayOptions, job.array_options),
            ToWallUnits(point.wall),
            held_out.statistics,
            held_out.frames.inputs,
            known,
        )

    scorer = held_out.scorer(
        [reader(point).template([]).lags for point in job.points], snapshots=None, dense=False, device="cpu"
    )
    finest = job.finest_point
    largest = scorer.frames.box.size[::-1] / 2 * finest.wall.viscous_length_m
    kept = {sensor.part for sensor in job.fixed}
    placeable = tuple(
        part
        for part in job.parts
        if part.name in kept
        or (checks[part.name].verdict != "unusable" and all((part.sensing_size_m or (0, 0)) <= largest))
    )
    found = (
        Designer(job.model_copy(update={"parts": placeable}), scorer, reader, progress).design() if placeable else None
    )
    design, sensors = found or (None, ())
    point = job.points[design.worst_point] if design else finest
    outcome = design.outcomes[design.worst_point] if design else None
    used = [checks[name] for name in dict.fromkeys(sensor.sensor or "" for sensor in sensors)]
    verdict = judge(
        [checks[part.name] for part in job.parts],
        used,
        {name: brief.required[name] for name in job.measure},
        nmse=outcome.mean("refined") if outcome else None,
        target_nmse=job.target_nmse,
        region=f"a target of {si_pair(*design.target_size_m, 'm', 2)}" if design else "",
    )
    ideal = ideal_lattice(
        brief.required, finest.wall.viscous_length_m, panel_area=shapely.from_wkt(job.panel.outline).area
    )
    known_re_tau = held_out.statistics.card.re_tau
    fastest = max((each.wall.re_tau for each in job.points), key=lambda re_tau: re_tau or math.inf)
    notes = [
        *(note for each in job.points for note in each.notes),
        *transfer_notes(re_tau=fastest, known_re_tau=known_re_tau),
    ]
    notes += [*_notes(job, brief, used, options), *(note for note in held_out.notes if job.data)]
    return LayoutResult(
        **dict(point) | dict(brief) | {"notes": tuple(dict.fromkeys(notes))},
        options=dict(options),
        verdict=verdict.name,
        verdict_reason=verdict.reason,
        binding_constraint=verdict.binding,
        binding_factor=verdict.factor,
        remedies=tuple(verdict.remedies),
        expected_nmse=outcome.nmse["refined"] if outcome else None,
        extrapolated=is_extrapolation(re_tau=fastest, data_re_tau=known_re_tau),
        for_manufacture=_for_manufacture(design, used),
        height_plus=job.height_plus,
        height_m=job.height_plus * point.wall.viscous_length_m,
        paper=compare_with_paper(finest.wall),
        checks=tuple(checks.values()),
        acquisition=_acquisition(job, brief, design, used, held_out.statistics.header.interval_plus)
        if design
        else None,
        scored_on=held_out.feed.dataset.identity(scorer.targets),
        design=design,
        sensors=sensors or ideal.sensors,
        ideal=ideal,
        job=job,
    )


def _for_manufacture(design: Design | None, used: Sequence[PartCheck]) -> bool:
    """Real parts of known size and rating, which see something of even the smallest target."""
    if design is None or (design.target_chosen and (design.outcomes[design.worst_point].mean("refined") or 1) > _BLIND):
        return False
    return all(not each.part.ideal and each.part.package_m and each.verdict != "unusable" for each in used)


def _acquisition(job: Job, brief: Brief, design: Design, used: Sequence[PartCheck], interval: float) -> Acquisition:
    """Fast enough for the flow or for the sensors, whichever is slower, and for every sample of the history."""
    needed = max(each.bandwidth_hz for each in brief.required.values())
    rate = brief.rules.oversampling * min(needed, max(each.part.upper_corner_hz or math.inf for each in used))
    if job.uses_time:
        rate = max(rate, *(1 / (interval * point.wall.viscous_time_s) for point in job.points))
    return Acquisition(
        channels=design.channels,
        sample_rate_hz=rate,
        bits=SAMPLE_BITS,
        bytes_per_s=design.channels * rate * SAMPLE_BITS / 8,
    )


def _notes(job: Job, brief: Brief, used: Sequence[PartCheck], options: Mapping[str, Any]) -> list[str]:
    notes = []
    if generic := [each.part.name for each in used if each.part.generic]:
        notes.append(
            f"The figures of {', '.join(generic)} are assumptions for the class. Check them against a data sheet."
        )
    assumed = [f"the panel {job.panel.description}"] * ("panel" not in options)
    assumed += [f"{job.max_channels} channels"] * (job.max_channels is not None and "max_channels" not in options)
    if assumed:
        notes.append(f"Assumed, for want of --panel or --max-channels: {' and '.join(assumed)}.")
    if any(point.wall.re_tau is None for point in job.points):
        notes.append(
            f"With no speed and size, signal levels are those of Re_tau = {brief.data.re_tau:.0f}. Bandwidths and "
            "pressures rest on the fluid's properties listed under the inputs; the lengths do not."
        )
    elif any(job.height_plus > 0.5 * (point.wall.re_tau or 0) for point in job.points):
        notes.append("The estimated plane lies in the outer half of this flow, where the DNS is no guide.")
    return notes
