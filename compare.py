"""Run the bundled studies, or, given a file, do what `zipbayes compare FILE` does."""

import sys

from zipbayes.cli import main

if __name__ == "__main__":
    main(["compare", *sys.argv[1:]])
