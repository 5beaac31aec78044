"""The layout's report and its drawing."""

from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, Rectangle

from sensorplan.report import canvas as c
from sensorplan.report import conditions
from sensorplan.report import layout as text
from sensorplan.report.document import Bullets, Document, Heading, Picture, provenance
from sensorplan.workflows.layout import LayoutResult


def document(result: LayoutResult) -> Document:
    return Document(
        "Wall sensor spacing",
        f"Condition: {result.condition}",
        [
            text.verdict(result),
            Heading("Required of the sensors"),
            text.requirements_table(result),
            text.paper_comparison(result),
            Bullets(result.notes),
            Heading("Ideal coordinates"),
            text.patch_statement(result),
            Picture(_patch(result), "The patch to scale, seen from the flow side. Ideal points, not for manufacture."),
            Heading("Inputs and wall scales"),
            conditions.inputs_table(result),
            conditions.scales_table(result),
            conditions.steps_table(result),
            Heading("What the requirements rest on"),
            text.basis_table(result),
            text.rules_table(result),
            *provenance(result, data=result.data, model=result.model),
        ],
    )


def tables(result: LayoutResult) -> dict[str, str]:
    return {"coordinates.csv": text.coordinates_csv(result)}


@c.drawing
def _patch(result: LayoutResult) -> Figure:
    length, width = 1e3 * result.patch.length_m, 1e3 * result.patch.width_m
    margin = 0.04 * length
    figure, ((axes,),) = c.panels(
        1, 1, aspect=min(0.9, (width + 3 * margin) / (length + 2 * margin)), top=0.3, left=0.6
    )
    axes.add_patch(Rectangle((0, 0), length, width, fill=False, linewidth=0.8))
    for name in result.required:
        points = [(1e3 * sensor.x_m, 1e3 * sensor.z_m) for sensor in result.sensors if sensor.quantity == name]
        style = {"color": c.COLOURS[name], "marker": c.MARKERS[name], "markersize": 2.6, "markeredgewidth": 0}
        axes.plot(*zip(*points, strict=True), linestyle="", label=c.SYMBOLS[name], **style)
    name, first = next(iter(result.required.items()))
    size = (1e3 * first.cluster_length_m, 1e3 * first.cluster_width_m)
    label = f"typical cluster of {c.SYMBOLS[name]}"
    axes.add_patch(
        Ellipse((length / 2, width / 2), *size, facecolor="#00000018", edgecolor="black", zorder=3, label=label)
    )
    axes.plot(0, 0, "k+", markersize=10, label="datum")
    arrow = {"arrowstyle": "-|>", "color": "black"}
    axes.annotate("flow", (0.62 * length, -margin), (0.38 * length, -margin), arrowprops=arrow, va="center")
    axes.set(
        xlim=(-margin, length + margin),
        ylim=(width + margin, -2 * margin),
        aspect="equal",
        xlabel="x, mm",
        ylabel="z, mm",
    )
    figure.legend(loc="upper center", ncols=5, borderaxespad=0.2)
    return figure
