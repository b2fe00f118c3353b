"""From files to the rows that are fitted and tested: the roles of columns, gaps and splits."""
