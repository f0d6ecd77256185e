"""Plain `pm.sample` on the model that users are handed. It relies on no library's internals."""

import numpy as np

from zipbayes import progress
from zipbayes.bayes.diagnostics.summaries import least_bfmi
from zipbayes.bayes.export.variables import Variables
from zipbayes.bayes.internals import pytensor_to_ourselves
from zipbayes.bayes.nuts.chains import FLAGS, STATISTICS
from zipbayes.bayes.result import Posterior
from zipbayes.bayes.sampler import Chains, Sampler, Target
from zipbayes.model.likelihood import batches

TARGET_ACCEPTS = (0.8, 0.95)  # PyMC's default, and its advice after divergences


class Plain(Sampler):
    name = "pymc"

    def __init__(self, target: Target, rng: np.random.Generator) -> None:
        super().__init__(target, rng)
        self._accepts = list(TARGET_ACCEPTS)

    @progress.stage("Sampling by pm.sample")
    def run(self) -> Chains:
        import pymc as pm

        from zipbayes.bayes.export.pymc_model import pymc_model

        target, variables = self.target, Variables(self.target.priors)
        model = pymc_model(target.problem, target.priors, target.mle.theta)
        start = variables.values(target.starts[0])
        possible = np.isfinite(target.priors.log_density(target.starts[0]))
        with pytensor_to_ourselves():
            trace = pm.sample(
                target.draws,
                chains=target.chains,
                cores=1,  # more would fork, which is not safe beside threads
                model=model,
                initvals={rv.name: start[rv.name] for rv in model.free_RVs} if possible else None,
                init="adapt_diag",  # a jitter of one unit would throw a chain out of its mode
                nuts_sampler="pymc",
                target_accept=self._accepts.pop(0),
                random_seed=self.rng,
                quiet=True,
                compute_convergence_checks=False,
            )
        draws, recorded = variables.theta(trace["posterior"]), trace["sample_stats"]
        statistics = {
            name: recorded[name].values for name in (*STATISTICS.values(), *FLAGS.values())
        }
        sample = target.problem.sample
        parts = batches(draws.reshape(-1, draws.shape[-1]), len(sample))
        logliks = np.concatenate([target.loglik(part, sample) for part in parts])
        statistics["loglik"] = logliks.reshape(draws.shape[:2])
        return Chains(draws, statistics, sample, bfmi=least_bfmi(statistics["energy"]))

    def try_harder(self, last: Posterior) -> bool:
        return bool(self._accepts and last.divergent.any())
