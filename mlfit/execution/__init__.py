"""Where parts of the data are kept and summed over: in memory, on disk or on a cluster."""
