"""Study a dataset (the bundled sample, or the one named), and turn its clusters into a pitch for a tunnel."""

import sys

import sensorplan

analysis = sensorplan.analyze(sys.argv[1:], snapshots=3, removal_snapshots=0)
for claim in analysis.claims:
    if claim.holds is not None:
        print(f"{claim.topic}: {claim.measured} ({'holds' if claim.holds else 'does not hold'})")

layout = sensorplan.layout("wind-tunnel", analysis=analysis, speed="20 m/s", target="4x2mm", max_channels=8)
for path in sensorplan.save(layout, "sensorplan-out/example"):
    print("Wrote", path)
