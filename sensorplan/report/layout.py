"""The words and tables of a layout."""

import csv
import io
from collections.abc import Callable

from sensorplan.layout.requirements import Requirement
from sensorplan.report import conditions
from sensorplan.report.document import Block, Bullets, Notice, Paragraph, Table
from sensorplan.report.wording import QUANTITIES, rounded, si, si_pair, snapshots
from sensorplan.workflows.layout import LayoutResult

FRAME = (
    "The datum is the patch's upstream corner; the flow runs along +x. Seen from the flow side with x to the right, "
    "z points down the page."
)


def summary(result: LayoutResult) -> list[Block]:
    return [
        verdict(result),
        conditions.scales_table(result),
        requirements_table(result),
        paper_comparison(result),
        patch_statement(result),
        Bullets(result.notes),
    ]


def verdict(result: LayoutResult) -> Notice:
    return Notice(f"Verdict for {result.condition}: {result.verdict}. {result.verdict_reason}")


def requirements_table(result: LayoutResult) -> Table:
    digits, rules = conditions.length_digits(result), result.rules
    cells: dict[str, Callable[[Requirement], str]] = {
        "Pitch, x by z": lambda r: si_pair(r.pitch_x_m, r.pitch_z_m, "m", digits),
        "Pitch, wall units": lambda r: f"{r.along_x.pitch_plus:.1f} x {r.along_z.pitch_plus:.1f}",
        "Strict pitch": lambda r: si_pair(r.strict_pitch_x_m, r.strict_pitch_z_m, "m", digits),
        "Sensing size, at most": lambda r: si_pair(r.sensing_size_x_m, r.sensing_size_z_m, "m", digits),
        "Bandwidth, at least": lambda r: si(r.bandwidth_hz, "Hz", digits),
        "Sample rate": lambda r: si(r.sample_rate_hz, "Hz", digits),
        "Signal rms": lambda r: si(r.signal_rms_pa, "Pa", 2),
        "Noise rms, at most": lambda r: si(r.noise_rms_pa, "Pa", 2),
        "Range, at least": lambda r: si(r.range_pa, "Pa", 2),
        "Flush within": lambda r: si(r.flushness_m, "m", 2),
    }
    return Table(
        ["Required", *(QUANTITIES[name] for name in result.required)],
        [[label, *map(cell, result.required.values())] for label, cell in cells.items()],
        f"To estimate velocity {si(result.height_m, 'm', digits)} above the wall (y+ = {result.height_plus:g}). The "
        f"pitch is {rules.pitch_share:.0%} of the median important cluster; the strict pitch, of the 5th percentile.",
    )


def basis_table(result: LayoutResult) -> Table:
    digits = conditions.length_digits(result)

    def span(bounds: tuple[float, float]) -> str:
        return f"{bounds[0]:.1f} to {bounds[1]:.1f}"

    cells: dict[str, Callable[[Requirement], str]] = {
        "Share of importance": lambda r: f"{r.importance_share:.0%}",
        "Median cluster, wall units": lambda r: f"{r.along_x.cluster_plus:.0f} x {r.along_z.cluster_plus:.0f}",
        "Median cluster": lambda r: si_pair(r.cluster_length_m, r.cluster_width_m, "m", digits),
        "Most demanding component": lambda r: f"{r.along_x.set_by} in x, {r.along_z.set_by} in z",
        "Range of the x pitch, wall units": lambda r: span(r.along_x.pitch_range_plus),
        "Range of the z pitch, wall units": lambda r: span(r.along_z.pitch_range_plus),
    }
    trainings = (
        f"{result.trainings} trainings" if result.trainings > 1 else "one training; another would differ by more"
    )
    return Table(
        ["Basis", *(QUANTITIES[name] for name in result.required)],
        [[label, *map(cell, result.required.values())] for label, cell in cells.items()],
        f"From {snapshots(result.data.snapshots)} at Re_tau = {result.data.re_tau:g}. The ranges cover the 95% "
        f"interval from blocks of snapshots, for {trainings}.",
    )


def rules_table(result: LayoutResult) -> Table:
    rules = result.rules
    rows = [
        ["Pitch", f"{rules.pitch_share:.0%} of the median cluster", "--pitch-share"],
        ["Sensing size", f"at most {rules.max_sensing_size:g} wall units, and the pitch", "--max-sensing-size"],
        ["Bandwidth", f"f nu / u_tau^2 = {rules.min_bandwidth:.3g}", "--min-bandwidth"],
        ["Sample rate", f"{rules.oversampling:g} times the bandwidth", "--oversampling"],
        ["Noise", f"{rules.signal_to_noise:g} dB below the signal's rms, over the band", "--signal-to-noise"],
        ["Pressure range", f"{rules.pressure_range:g} rms either side of the static level", "--pressure-range"],
        ["Shear range", f"the mean and {rules.shear_range:g} rms", "--shear-range"],
        ["Flushness", f"{rules.flushness:g} in wall units", "--flushness"],
    ]
    return Table(["Requirement", "Rule", "Option"], rows)


def paper_comparison(result: LayoutResult) -> Paragraph:
    paper = result.paper
    sizes = si_pair(
        paper.smallest_cluster_m, paper.largest_cluster_m, "m", conditions.length_digits(result), joint="to"
    )
    return Paragraph(
        f"The paper's clusters of 20 to 120 wall units measure {sizes} here, so its {si(paper.sensor_size_m, 'm')} "
        f"sensor gives {rounded(paper.fewest_points, 2)} to {rounded(paper.most_points, 2)} points across a cluster; "
        "its rule asks for 5."
    )


def patch_statement(result: LayoutResult) -> Paragraph:
    patch = result.patch
    counts = ", ".join(
        f"{sum(sensor.quantity == name for sensor in result.sensors)} for {name}" for name in result.required
    )
    return Paragraph(
        f"The ideal coordinates cover a patch of {si_pair(patch.length_m, patch.width_m, 'm')} ({patch.length_plus:g} "
        f"x {patch.width_plus:g} wall units, two of the largest typical clusters each way) with "
        f"{len(result.sensors):,} point sensors: {counts}. {FRAME}"
    )


def coordinates_csv(result: LayoutResult) -> str:
    """Every row carries its status and frame, so that neither is lost when rows are copied elsewhere."""
    frame = "datum at the upstream corner; flow along +x; seen from the flow side z points down the page"
    with io.StringIO() as text:
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["id", "quantity", "x_mm", "z_mm", "x_plus", "z_plus", "status", "frame"])
        for sensor in result.sensors:
            millimetres = (f"{1e3 * metres:.6f}" for metres in (sensor.x_m, sensor.z_m))
            wall_units = (f"{plus:.3f}" for plus in (sensor.x_plus, sensor.z_plus))
            writer.writerow(
                [sensor.id, sensor.quantity, *millimetres, *wall_units, "ideal, not for manufacture", frame]
            )
        return text.getvalue()
