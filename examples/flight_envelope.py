"""The pressure sensors that a fuselage station needs, from climb to cruise."""

import sensorplan

POINTS = {
    "climb": {"speed": "250 KCAS", "altitude": "FL100"},
    "top of climb": {"speed": "280 KCAS", "altitude": "FL280"},
    "cruise": {"mach": 0.78, "altitude": "FL350"},
}

for name, point in POINTS.items():
    pressure = sensorplan.layout(x="15 m", **point).required["p"]
    print(
        f"{name}: pitch {pressure.pitch_x_m * 1e6:.0f} x {pressure.pitch_z_m * 1e6:.0f} um, "
        f"bandwidth {pressure.bandwidth_hz / 1e3:.0f} kHz, range {pressure.range_pa:.0f} Pa"
    )
