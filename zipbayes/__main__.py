from zipbayes.cli import main

main()
