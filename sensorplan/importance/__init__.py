"""DeepSHAP of the estimation error, and the study built on it. Works in wall units."""
