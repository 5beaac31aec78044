"""Write the files of docs/convert.md's worked example: a coarse, open-edged record of wall shear in SI units.

They stand in for a user's LES. They are the bundled DNS, averaged over cells of twice the size.
"""

from pathlib import Path

import numpy as np
import xarray as xr

from sensorplan.common.bundled import SEQUENCE

U_TAU, NU, DENSITY = 0.02, 1e-6, 998.0

flow = xr.load_dataset(SEQUENCE, engine="h5netcdf").squeeze("y").coarsen(x=2, z=2).mean().isel(x=slice(90), z=slice(84))
Path("les").mkdir(exist_ok=True)
for name, part in (("early", flow.isel(time=slice(39))), ("late", flow.isel(time=slice(39, None)))):
    part = part.transpose("time", "x", "z")
    np.savez(
        f"les/{name}.npz",
        t=part.time * NU / U_TAU**2,
        wss_x=part.tau_x * DENSITY * U_TAU**2,
        wss_z=part.tau_z * DENSITY * U_TAU**2,
        **{component: part[component] * U_TAU for component in "uvw"},
    )
    print(f"Wrote les/{name}.npz: {part.time.size} snapshots of {part.x.size} x {part.z.size} points")
