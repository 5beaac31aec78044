"""What ten sensors that are already on a plug can see, with and without their recent history."""

from pathlib import Path

import sensorplan

plug = {
    "positions": Path(__file__).with_name("plug.csv"),
    "sensing_size": ["tau_x=0.2x0.75mm", "p=0.5mm"],
    "condition": "wind-tunnel",
}
for history in (None, "3 ms"):
    (case,) = sensorplan.whatif(history=history, snapshots=2, **plug).cases
    print(f"history {history}: {1 - case.nmse['refined']['u']:.0%} of the variance of u is recovered")
