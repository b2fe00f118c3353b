"""From files to chunks of named columns."""
