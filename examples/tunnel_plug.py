"""MEMS microphones and hot films on a 60 mm plug with 64 channels, for 10 and 30 m/s."""

from pathlib import Path

import sensorplan

here = Path(__file__).parent
plan = sensorplan.layout(
    "wind-tunnel",
    matrix=here / "tunnel-speeds.csv",
    panel=here / "tunnel-plug.toml",
    target="10x5mm",
    sensor=["mems-microphone", "hot-film", "hot-film-pair"],
    max_channels=64,
)
print(f"{plan.verdict}: {plan.verdict_reason}")
for point, outcome in zip(plan.job.points, plan.design.outcomes, strict=True):
    print(f"{point.condition}: {1 - outcome.nmse['refined']['u']:.0%} of the variance of u is recovered")
sensorplan.save(plan, "sensorplan-out/plug")
