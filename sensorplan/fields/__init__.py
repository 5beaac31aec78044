"""Wall and velocity planes in wall units: the dataset format, resampling and statistics."""
