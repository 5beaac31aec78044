"""The input error type, provenance, progress and atomic writes."""
