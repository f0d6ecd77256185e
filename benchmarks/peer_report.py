"""What an analyst would assemble in place of `zipbayes compare`.

python benchmarks/peer_report.py COUNTS.csv FOLDER nutpie|pymc
"""

import sys
from pathlib import Path

import arviz_plots
import arviz_stats
import numpy as np
import pandas as pd
import pymc as pm
from arviz_base import convert_to_datatree
from statsmodels.discrete.count_model import ZeroInflatedPoisson

x, folder = pd.read_csv(sys.argv[1])["x"].to_numpy(), Path(sys.argv[2])
mle = ZeroInflatedPoisson(x, np.ones(len(x))).fit(disp=False)
with pm.Model():
    w, rate = pm.Beta("w", 1, 1), pm.Exponential("lambda", 0.1)
    pm.ZeroInflatedPoisson("x", psi=1 - w, mu=rate, observed=x)
    trace = pm.sample(chains=4, nuts_sampler=sys.argv[3], random_seed=1, progressbar=False)
    pm.compute_log_likelihood(trace, progressbar=False)
    pm.sample_posterior_predictive(trace, extend_inferencedata=True, progressbar=False)
tree = convert_to_datatree(trace)
print(mle.params, arviz_stats.summary(tree, var_names=["w", "lambda"]), arviz_stats.loo(tree))
for plot in (arviz_plots.plot_dist, arviz_plots.plot_trace, arviz_plots.plot_ppc_rootogram):
    plot(tree, backend="matplotlib").savefig(folder / f"{plot.__name__}.png")
