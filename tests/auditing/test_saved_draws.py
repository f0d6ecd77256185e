"""Draws are read as the programs save them. The layouts are those of R 4.2, coda and CmdStan."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import zipbayes as zb
from zipbayes.auditing.draws.chains import read_draws
from zipbayes.model.problem import prepare

RNG = np.random.default_rng(0)
X = RNG.normal(size=30)
GAUSSIAN = prepare(zb.GaussianMixture(2), X).layout
SHARED = prepare(zb.GaussianMixture(2, sd="shared"), X).layout
ZIP = prepare(zb.ZIP(), [0, 0, 1, 4]).layout
W, MU, SD = RNG.uniform(0.2, 0.8, 40), RNG.normal(size=(40, 2)), RNG.uniform(1.5, 3, (40, 2))
THETAS = np.c_[W, 1 - W, MU, SD]
ZIP_THETAS = np.c_[W, 1 - W, SD[:, 0]]


def lines(values, separator=","):
    return [separator.join(map(repr, row)) for row in np.asarray(values).tolist()]


@pytest.fixture
def saved(tmp_path):
    def saved(*rows, name="draws.csv"):
        (tmp_path / name).write_text("\n".join([*rows, ""]), encoding="utf-8")
        return tmp_path / name

    return saved


def assert_reads(source, *chains, layout=GAUSSIAN, **options):
    read = read_draws(source, layout, **options).chains
    assert len(read) == len(chains)
    for found, expected in zip(read, chains, strict=True):
        np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("w.1,w.2,mu.1,mu.2,sigma.1,sigma.2", THETAS),
        ("w[0],w[1],mu[0],mu[1],sigma[0],sigma[1]", THETAS),
        ("pi.1.,pi.2.,mu.1.,mu.2.,sd.1.,sd.2.", THETAS),
        ("sigma2,sigma1,mu2,mu1,w", np.c_[SD[:, ::-1], MU[:, ::-1], W]),
        ("w2,μ₁,μ₂,σ²₁,σ²₂", np.c_[1 - W, MU, SD**2]),
        ("p,mu_0,mu_1,sigma2_0,sigma2_1", np.c_[W, MU, SD**2]),
        ("w,mu1,mu2,sigma21,sigma22", np.c_[W, MU, SD**2]),
        ("w,mu1,mu2,sigma1_sq,sigma2_sq", np.c_[W, MU, SD**2]),
        ("w,mean1,mean2,var1,var2", np.c_[W, MU, SD**2]),
        ("w,mu[1],mu[2],prec[1],prec[2]", np.c_[W, MU, SD**-2]),
        ("logit_w,mu1,mu2,log_sigma1,log_sigma2", np.c_[np.log(W / (1 - W)), MU, np.log(SD)]),
        ("w.out,mu.out.1,mu.out.2,sigma.out.1,sigma.out.2", np.c_[W, MU, SD]),
        (
            "deviance,mu[1],mu[2],sigma[1],sigma[2],tau[1],tau[2],w,z[1]",
            np.c_[X[0] * W, MU, SD, SD**-2, W, W > 0.5],
        ),
    ],
)
def test_headings(saved, header, values):
    assert_reads(saved(header, *lines(values)), THETAS)


def test_a_lone_sigma2_is_a_variance(saved):
    file = saved("w,mu1,mu2,sigma2", *lines(np.c_[W, MU, SD[:, 0] ** 2]))
    assert_reads(file, THETAS[:, :5], layout=SHARED)


def test_tau_must_be_explained(saved):
    file = saved("w,mu[1],mu[2],tau[1],tau[2]", *lines(np.c_[W, MU, SD**-2]))
    with pytest.raises(zb.InputError, match=r"tau could be an sd.*'1/sigma\^2=tau'"):
        read_draws(file, GAUSSIAN)
    assert_reads(file, THETAS, mapping={"1/sigma^2": "tau"})
    assert_reads(file, np.c_[THETAS[:, :4], SD**-2], aliases={"tau": "sigma"})


def test_psi_is_the_weight_of_the_counts_as_in_pymc(saved):
    file = saved("psi,mu", *lines(ZIP_THETAS[:, 1:]))
    assert_reads(file, ZIP_THETAS, layout=ZIP)
    assert read_draws(file, ZIP).columns == {"1-w": "psi", "lambda": "mu"}


@pytest.mark.parametrize("header", ['"","V1","V2"', '"","",""', ",0,1", '"","var1","var2"'])
def test_columns_without_names_are_told_by_their_ranges(saved, header):
    rows = [f'"{at + 1}",{row}' for at, row in enumerate(lines(ZIP_THETAS[:, [2, 0]]))]
    assert_reads(saved(header, *rows), ZIP_THETAS, layout=ZIP)


def test_columns_that_could_be_either_are_mapped(saved):
    file = saved("V1,V2", *lines(np.c_[W, W / 2]))
    with pytest.raises(zb.InputError, match="--map 'w=V1'"):
        read_draws(file, ZIP)
    assert_reads(file, np.c_[W, 1 - W, W / 2], layout=ZIP, mapping={"w": "V1", "lambda": 2})


def test_chains_by_a_column_or_by_a_count_that_restarts():
    table = pd.DataFrame({"w": W, "lambda": SD[:, 0]})
    alternate = ZIP_THETAS[::2], ZIP_THETAS[1::2]
    assert_reads(table.assign(CHAIN=["a", "b"] * 20), *alternate, layout=ZIP)
    stacked = pd.concat([table[:25], table[25:].reset_index(drop=True)])
    assert_reads(stacked, ZIP_THETAS[:25], ZIP_THETAS[25:], layout=ZIP)


def test_cmdstan_files_lose_their_warm_up(saved, tmp_path):
    for chain, thetas in enumerate(np.split(THETAS, 2)):
        rows = lines(np.c_[-np.ones(20), thetas])
        saved(
            "# model = mixture_model",
            "#     save_warmup = true",
            "lp__,theta.1,theta.2,mu.1,mu.2,sigma.1,sigma.2",
            *rows[:5],
            "# Adaptation terminated",
            "# Diagonal elements of inverse mass matrix:",
            "# 0.02, 0.01, 0.01, 0.005, 0.007",
            *rows[5:],
            "# ",
            "#  Elapsed Time: 0.1 seconds (Warm-up)",
            name=f"output_{chain}.csv",
        )
    assert_reads(tmp_path / "output_*.csv", THETAS[5:20], THETAS[25:])


def test_coda_files(saved):
    index = saved("lambda 1 20", "w 21 40", name="CODAindex.txt")
    chains = [
        saved(
            *(f"{1001 + at % 20}  {x}" for at, x in enumerate(thetas[:, [2, 0]].T.ravel())),
            name=f"CODAchain{number}.txt",
        )
        for number, thetas in enumerate(np.split(ZIP_THETAS, 2), 1)
    ]
    assert_reads(index, *np.split(ZIP_THETAS, 2), layout=ZIP)
    assert_reads([chains[1], index], ZIP_THETAS[20:], layout=ZIP)
    with pytest.raises(zb.InputError, match="name its index"):
        read_draws(chains[0], ZIP)


def test_arviz_results_and_arrays(tmp_path):
    arrays = {"w": THETAS[:, :2], "mu": MU, "sigma": SD}
    assert_reads(arrays, THETAS)
    chained = {name: values.reshape(2, 20, 2) for name, values in arrays.items()}
    assert_reads(chained, *np.split(THETAS, 2))
    posterior = xr.Dataset({name: (("chain", "draw", "k"), v) for name, v in chained.items()})
    tree = xr.DataTree.from_dict({"posterior": posterior})
    tree.to_netcdf(tmp_path / "trace.nc", engine="h5netcdf")
    for source in (posterior, tree, tmp_path / "trace.nc"):
        assert_reads(source, *np.split(THETAS, 2))


def test_whole_covariance_matrices():
    layout = prepare(zb.GaussianMixture(2), RNG.normal(size=(30, 2))).layout
    matrices = np.tile([[[2, 1], [1, 3]], [[4, -1], [-1, 5]]], (40, 1, 1, 1))
    arrays = {"w": W, "mu": np.stack([MU, SD], 1), "Sigma": matrices}
    assert_reads(arrays, np.c_[THETAS, np.tile([2, 1, 3, 4, -1, 5], (40, 1))], layout=layout)


def test_unfilled_first_rows_and_a_cut_last_row_are_left_out(saved):
    file = saved("w,lambda", "NA,NA", "0,0", *lines(ZIP_THETAS[:, ::2]), "0.4")
    assert_reads(file, ZIP_THETAS, layout=ZIP)


@pytest.mark.parametrize(
    ("header", "last", "message"),
    [
        ("w,count", [], "named for lambda"),
        ("lambda1,lambda2", [], "named for w"),
        ("w,w", [], "Several columns"),
        ("w,lambda", ["NaN,NaN"] * 5, "Row 42 .* of w"),
    ],
)
def test_what_cannot_be_read_is_explained(saved, header, last, message):
    with pytest.raises(zb.InputError, match=message):
        read_draws(saved(header, *lines(ZIP_THETAS[:, ::2]), *last), ZIP)
