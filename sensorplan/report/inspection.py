"""A dataset's statistics in words and tables."""

from sensorplan.common.wording import rounded, snapshots
from sensorplan.report.document import Block, Notice, Paragraph, Table
from sensorplan.workflows.inspect import InspectResult


def summary(result: InspectResult) -> list[Block]:
    grid, published = result.grid, result.published
    periodic = " and ".join("x" * grid.periodic_x + "z" * grid.periodic_z) or "neither x nor z"
    rows = [
        [
            field.name,
            f"{field.height_plus:g}",
            f"{field.mean:z.3f}",
            rounded(field.rms),
            *_beside(field.rms, field.published_rms),
        ]
        for field in result.fields
    ]
    if result.bulk_speed_plus:
        rows.append(
            [
                "bulk speed",
                "",
                f"{result.bulk_speed_plus:.2f}",
                "",
                *_beside(result.bulk_speed_plus, published.bulk_speed),
            ]
        )
    return [
        *map(Notice, result.notes),
        Paragraph(
            f"{snapshots(result.data.snapshots)} from t+ = {result.first_time_plus:g} to {result.last_time_plus:g} at "
            f"Re_tau = {result.data.re_tau:g}, on {grid.nx} x {grid.nz} points (x by z) spaced {grid.dx_plus:.3g} x "
            f"{grid.dz_plus:.3g} wall units, periodic in {periodic}. Source: {result.data.source}"
        ),
        Table(
            ["Field", "y+", "Mean", "rms", "Published", "Difference"],
            rows,
            f"In wall units. Published rms values and bulk speed: {published.source}, Re_tau = {published.re_tau:g}.",
        ),
    ]


def _beside(measured: float, published: float | None) -> list[str]:
    return ["", ""] if published is None else [f"{published:g}", f"{measured / published - 1:+.1%}"]
