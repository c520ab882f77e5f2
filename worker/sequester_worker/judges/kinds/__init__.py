"""One module for each `kind` of judge, with a `load(spec, runtime) -> Model`."""
