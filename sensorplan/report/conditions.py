"""The tables of a flow condition."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sensorplan.report.document import Block, Bullets, Table
from sensorplan.report.wording import rounded, si

if TYPE_CHECKING:
    from sensorplan.workflows.conditions import ConditionsResult


def summary(result: ConditionsResult) -> list[Block]:
    return [inputs_table(result), steps_table(result), scales_table(result), Bullets(result.notes)]


def length_digits(result: ConditionsResult) -> int:
    """No more digits than the viscous length is good to."""
    return 2 if (result.wall.relative_uncertainty or 0) > 0.05 else 3


def inputs_table(result: ConditionsResult) -> Table:
    rows = [[each.option.replace("_", "-"), each.typed, each.understood, each.origin] for each in result.inputs]
    return Table(["Input", "As typed", "As understood", "From"], rows)


def steps_table(result: ConditionsResult) -> Table:
    rows = [[step.symbol, step.formula, f"{rounded(step.value)} {step.unit}".strip()] for step in result.steps]
    return Table(["Step", "Formula", "Value"], rows)


def scales_table(result: ConditionsResult) -> Table:
    wall, digits = result.wall, length_digits(result)
    in_layer = result.flow == "boundary-layer"
    rows = [
        ["Friction velocity, u_tau", f"{rounded(wall.u_tau_m_s, digits)} m/s"],
        ["Wall shear, tau_w", si(wall.tau_w_pa, "Pa", digits)],
        ["Viscous length (one wall unit)", si(wall.viscous_length_m, "m", digits)],
        ["Viscous time", si(wall.viscous_time_s, "s", digits)],
        ["Re_tau", "about " * in_layer + rounded(wall.re_tau, 2) if wall.re_tau else "unknown"],
        ["Skin friction, cf", rounded(wall.cf, digits) if wall.cf else "unknown"],
    ]
    basis = "From the measured scale."
    if wall.relative_uncertainty:
        basis = (
            f"By {wall.correlation}: u_tau and the viscous length are good to about {wall.relative_uncertainty:.0%}."
        )
    return Table(["Wall scale", "Value"], rows, basis + " Re_tau is good to 25%." * bool(in_layer and wall.re_tau))
