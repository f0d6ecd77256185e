import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="package")
def table():
    """It is built without random numbers, so that figures computed by R stay valid."""
    row = np.arange(1, 241)
    columns = {
        "x": row * 37 % 61 / 10,
        "z": (row * 53 % 47 - 23) / 10,
        "age": 18 + row * 29 % 52,
        "year": 2014 + row * 7 % 11,
        "hours": 1 + row * 11 % 7 / 2,
        "dose": np.array([0, 1, 2, 4])[row * row % 17 % 4],
        "g": np.array(["a", "b", "c"])[row * row % 11 % 3],
        "fed": row * row % 19 < 9,
        "times": row * row % 23 % 4,
        "before": row * 17 % 29 / 7,
    }
    frame = pd.DataFrame(columns)
    frame["y"] = (row**3 % 31 % 4 + frame.x // 2 + frame.hours // 2) * (row**2 % 29 % 3 > 0)
    return frame.assign(after=frame.x + row**3 % 37 / 9, gappy=frame.y.where(frame.x < 5))
