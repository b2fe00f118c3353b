"""The language of --formula and --where, which is a part of R's. It is parsed as data, and never run."""
