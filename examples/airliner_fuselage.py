"""One fuselage station from climb to cruise: what sensors would have to do, and why none does."""

from pathlib import Path

import sensorplan

plan = sensorplan.layout(x="15 m", matrix=Path(__file__).with_name("flight-points.csv"), panel="100x100mm")
pressure, sets = plan.required["p"], plan.binding_points
print(f"{plan.verdict}: {plan.verdict_reason}")
print(f"Pitch {pressure.pitch_x_m * 1e6:.0f} x {pressure.pitch_z_m * 1e6:.0f} um, set by {sets['pitch_x_m']}")
print(f"Noise {pressure.noise_rms_pa:.1f} Pa, set by {sets['noise_rms_pa']}")
sensorplan.save(plan, "sensorplan-out/fuselage")
