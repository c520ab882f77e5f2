def main() -> None:
    """The `sequester` command."""
