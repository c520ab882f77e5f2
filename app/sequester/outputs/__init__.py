"""One folder for each built-in kind of output. Each gives a `KIND`, as sequester.plugins.outputs describes."""
