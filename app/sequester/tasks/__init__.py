"""One folder for each built-in task. Each gives a `TASK`, as sequester.plugins.tasks describes."""
