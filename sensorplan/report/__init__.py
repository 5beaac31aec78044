"""Results as figures, HTML, PDF and CSV. Computes nothing."""
