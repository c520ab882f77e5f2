from sequester.cli import main

main()
