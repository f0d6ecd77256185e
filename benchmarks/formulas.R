# R's side of formulas.py: Rscript formulas.R DIRECTORY
# Fits each row of cases.csv. It writes the log-likelihood, the row count, the first fitted mean and
# the design's rank, and a random vector in the design's span.
suppressMessages({library(splines); library(pscl)})
setwd(commandArgs(TRUE)[1])
set.seed(1)
cases <- read.csv("cases.csv")

fit_case <- function(case) {
  data <- read.csv(case$file, stringsAsFactors = TRUE, na.strings = "")
  if (case$freq == "times") data <- droplevels(data[rep(seq_len(nrow(data)), data$times), ])
  formula <- as.formula(case$r_formula)
  control <- list(maxit = 5000, reltol = 1e-14)
  fit <- switch(case$model,
    zip = zeroinfl(formula, data, control = do.call(zeroinfl.control, control)),
    hurdle = hurdle(formula, data, control = do.call(hurdle.control, control)),
    glm(formula, case$model, data, control = list(maxit = 200))
  )
  design <- model.matrix(fit)
  scaled <- sweep(design, 2, pmax(sqrt(colSums(design^2)), 1e-300), "/")
  writeBin(as.vector(scaled %*% rnorm(ncol(design))), paste0(case$index, ".bin"))
  c(logLik(fit), length(fitted(fit)), fitted(fit)[1], qr(design, tol = 1e-11)$rank)
}

results <- t(sapply(seq_len(nrow(cases)), function(index) {
  tryCatch(suppressWarnings(fit_case(cases[index, ])), error = function(error) rep(NA, 4))
}))
colnames(results) <- c("loglik", "n", "first_mean", "rank")
write.csv(results, "results.csv", row.names = FALSE)
