# R's side of the benchmarks: Rscript peers.R JOB DATA.csv DRAWS.csv
# Prints the median seconds of the fit, and its log-likelihood. A sampler writes its draws instead.
words <- commandArgs(TRUE)
data <- read.csv(words[2])
set.seed(1)

pscl <- function(fit) function() logLik(fit(y ~ a + b + c + d + e, data = data))

flexmix_lines <- function() {
  control <- list(tolerance = 1e-8, iter.max = 1000)
  fit <- flexmix::stepFlexmix(y ~ a, data = data, k = 2, nrep = 10, verbose = FALSE, control = control)
  fit@logLik
}

# The BIC of the best of 1 to 6 components with full covariances, as a log-likelihood less a penalty.
mclust_choice <- function() {
  max(mclust::mclustBIC(data, G = 1:6, modelNames = "VVV", verbose = FALSE), na.rm = TRUE) / 2
}

stan <- function(code) {
  # Debian's BH package holds no headers, and relies on the system's Boost.
  boost <- system.file("include", package = "BH")
  model <- rstan::stan_model(model_code = code, boost_lib = if (nzchar(boost)) boost else "/usr/include")
  function() {
    fit <- rstan::sampling(model, list(n = nrow(data), x = data[[1]]), cores = 2, refresh = 0)
    function() as.matrix(fit, pars = "lp__", include = FALSE)
  }
}

stan_zip <- "
data { int n; int x[n]; }
parameters { real<lower=0, upper=1> w; real<lower=0> lambda; }
model {
  lambda ~ exponential(0.1);
  for (i in 1:n)
    target += x[i] == 0 ? log_mix(w, 0, -lambda) : log1m(w) + poisson_lpmf(x[i] | lambda);
}"

stan_gaussian <- "
data { int n; vector[n] x; }
parameters { real<lower=0, upper=1> w; ordered[2] mu; vector<lower=0>[2] sigma2; }
model {
  vector[2] sigma = sqrt(sigma2);
  mu ~ normal(2, 10);
  sigma2 ~ inv_gamma(1, 1);
  for (i in 1:n)
    target += log_mix(w, normal_lpdf(x[i] | mu[1], sigma[1]), normal_lpdf(x[i] | mu[2], sigma[2]));
}"

fit <- switch(words[1],
  hurdle = pscl(pscl::hurdle),
  boundary = pscl(function(...) pscl::zeroinfl(..., dist = "negbin")),
  lines = flexmix_lines,
  choice = mclust_choice,
  zip = stan(stan_zip),
  gaussian = stan(stan_gaussian)
)
suppressMessages(for (name in c("pscl", "flexmix", "mclust")) requireNamespace(name, quietly = TRUE))
times <- c()
while (sum(times) < 10 && length(times) < 9) times <- c(times, system.time(result <- fit())[["elapsed"]])
if (is.function(result)) write.csv(result(), words[3], row.names = FALSE)
cat("\n", median(times), if (is.function(result)) 0 else format(as.numeric(result), digits = 15), "\n")
