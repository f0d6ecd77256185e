"""How often the verdict is `agree` under the default priors, and under ones that ignore the MLE.

    python benchmarks/default_priors.py [DATA_SETS]

The others are uniform weights, and InverseGamma(2, the data's variance / k²) for each variance.
"""

import sys

import numpy as np

import zipbayes as zb

if __name__ == "__main__":
    data_sets = int(sys.argv[1]) if len(sys.argv) > 1 else 40
    for n in (100, 1000):
        agreed = np.zeros(2)
        for seed in range(data_sets):
            rng = np.random.default_rng([n, seed])
            z = (rng.random(n) < rng.uniform(0.25, 0.75)).astype(int)
            x = rng.normal(z * rng.uniform(4, 10), rng.uniform(0.5, 1.5, 2)[z])
            others = {"w": "Dirichlet(1)", "sigma^2": f"InverseGamma(2, {x.var() / 4})"}
            agreed += [
                zb.compare(zb.GaussianMixture(2), x, priors=priors, sampler="gibbs").verdict
                == "agree"
                for priors in (None, others)
            ]
        print(f"{n} values: {agreed[0]:.0f} of {data_sets} by default, {agreed[1]:.0f} otherwise")
