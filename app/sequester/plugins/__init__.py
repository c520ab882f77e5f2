"""The three things that vary: tasks, kinds of output and metrics. Each has one interface and one registry."""
