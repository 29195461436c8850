"""One module per source of bias. `registry` lists every check."""
