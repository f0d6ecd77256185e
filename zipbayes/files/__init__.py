"""Reading data files as people save them, and writing results without losing anything."""

from zipbayes.files.bundled_data import bundled
from zipbayes.files.cells import read_cells
from zipbayes.files.csv_output import write_csv
from zipbayes.files.readers import read_observations, read_variables
from zipbayes.files.staging import staged_file, staged_folder

__all__ = [
    "bundled",
    "read_cells",
    "read_observations",
    "read_variables",
    "staged_file",
    "staged_folder",
    "write_csv",
]
