"""`layout`: sensor spacings and requirements for a condition."""

from pathlib import Path
from typing import Literal, Unpack

from sensorplan.common import bundled
from sensorplan.common.errors import InputError
from sensorplan.common.files import PathLike
from sensorplan.common.records import DataIdentity
from sensorplan.conditions.options import FlowOptions
from sensorplan.conditions.quantities import Typed, height_plus
from sensorplan.estimator.card import ModelIdentity
from sensorplan.fields.names import HEIGHT_TOLERANCE
from sensorplan.importance.analysis import Analysis
from sensorplan.layout.lattice import Patch, Sensor, default_patch, ideal_sensors
from sensorplan.layout.requirements import PaperComparison, Requirement, compare_with_paper, requirements
from sensorplan.layout.rules import RuleOptions, Rules, read_rules
from sensorplan.layout.transfer import is_extrapolation, transfer_notes
from sensorplan.workflows.conditions import ConditionsResult, conditions


class LayoutOptions(FlowOptions, RuleOptions, total=False):
    pass


class LayoutResult(ConditionsResult):
    verdict: Literal["undetermined"] = "undetermined"
    verdict_reason: str = "The coordinates are ideal, not for manufacture: they are not yet checked against real parts."
    height_plus: float
    height_m: float
    rules: Rules
    required: dict[str, Requirement]
    paper: PaperComparison
    extrapolated: bool
    """The flow's Re_tau is unknown, or more than three times the data's."""
    trainings: int
    data: DataIdentity
    model: ModelIdentity
    patch: Patch
    sensors: tuple[Sensor, ...]


def layout(
    condition: PathLike | None = None,
    *,
    analysis: Analysis | PathLike | None = None,
    height: Typed | None = None,
    **options: Unpack[LayoutOptions],
) -> LayoutResult:
    """The pitch and requirements of each kind of sensor, and ideal coordinates on a small patch.

    `condition` and the flow options are those of `conditions`. `analysis` is a result of `analyze` or its JSON
    file; by default it is the stored one of the bundled model for `height`.
    """
    rule_options = {name: value for name, value in options.items() if name in RuleOptions.__annotations__}
    flow_options: dict = {name: value for name, value in options.items() if name not in rule_options}
    flow, rules = conditions(condition, **flow_options), read_rules(rule_options)
    study = _open_analysis(analysis, height_plus(height))
    wall, card = flow.wall, study.model.card
    required = requirements(study, wall, rules)
    patch = default_patch(required, wall.viscous_length_m)
    given = {
        "analysis": None if isinstance(analysis, Analysis | None) else str(analysis),
        "height": height,
        **rule_options,
    }
    notes = [*flow.notes, *transfer_notes(re_tau=wall.re_tau, known_re_tau=study.data.re_tau), *_notes(flow, study)]
    return LayoutResult(
        **dict(flow)
        | {"options": flow.options | {k: v for k, v in given.items() if v is not None}, "notes": tuple(notes)},
        height_plus=card.height_plus,
        height_m=card.height_plus * wall.viscous_length_m,
        rules=rules,
        required=required,
        paper=compare_with_paper(wall),
        extrapolated=is_extrapolation(re_tau=wall.re_tau, data_re_tau=study.data.re_tau),
        trainings=max(1, len(study.trainings)),
        data=study.data,
        model=study.model,
        patch=patch,
        sensors=ideal_sensors(required, patch, wall.viscous_length_m),
    )


def _open_analysis(analysis: Analysis | PathLike | None, height: float | None) -> Analysis:
    if not isinstance(analysis, Analysis):
        analysis = Analysis.read(bundled.analysis_path("compact", height) if analysis is None else Path(analysis))
    estimated = analysis.model.card.height_plus
    if height is not None and abs(height / estimated - 1) > HEIGHT_TOLERANCE:
        raise InputError(f"--height is {height:g}+, but the analysis is for y+ = {estimated:g}. Leave one of them out.")
    if not analysis.fits_data:
        raise InputError(f"This analysis cannot set a pitch. {analysis.notes[0]}")
    return analysis


def _notes(flow: ConditionsResult, study: Analysis) -> list[str]:
    notes = []
    if flow.wall.re_tau is None:
        notes.append(
            f"With no speed and size, signal levels are those of Re_tau = {study.data.re_tau:.0f}. Bandwidths and "
            f"pressures rest on the properties of {flow.fluid} listed under the inputs; the lengths do not."
        )
    elif study.model.card.height_plus > 0.5 * flow.wall.re_tau:
        notes.append("The estimated plane lies in the outer half of this flow, where the DNS is no guide.")
    if study.blocks < 2:
        notes.append(
            f"The analysis rests on {study.data.snapshots} snapshots close in time, so the pitch has no interval."
        )
    return notes
