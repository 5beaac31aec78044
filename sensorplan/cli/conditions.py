from typing import Any

from sensorplan.cli import options as o


@o.with_text_options(o.FLOW)
def run(condition: o.Condition = None, json: o.Json = False, **options: Any) -> None:
    """Wall scales of a flow, with the chain of formulas."""
    from sensorplan.cli.terminal import show
    from sensorplan.report.conditions import summary
    from sensorplan.workflows.conditions import conditions

    show(conditions(condition, **options), summary, as_json=json)
