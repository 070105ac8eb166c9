# Worker for mgcv.py. Usage: Rscript mgcv.R DIRECTORY MIN_SECONDS
# Row i of jobs.csv reads x, y and the grid from i.input, as native doubles. It writes
# seconds, mean and standard error to i.output, or an error message to i.error.
suppressPackageStartupMessages(library(mgcv))

# On an oscillating curve, gamm's joint optimiser often converges to a straight line with
# a correlation near 1. Maximising the REML profile over (0, 0.9) excludes that solution.
fit_profiled_gamm <- function(formula, data, make_correlation, weights = NULL) {
  best <- list(log_likelihood = -Inf)
  compute_log_likelihood <- function(value) {
    # gamm evaluates `weights` in the formula's environment, so pass it by value.
    fit <- do.call(gamm, list(formula,
      data = data, method = "REML", weights = weights,
      correlation = make_correlation(value)
    ))
    log_likelihood <- as.numeric(logLik(fit$lme))
    if (log_likelihood > best$log_likelihood) {
      best <<- list(log_likelihood = log_likelihood, fit = fit$gam)
    }
    log_likelihood
  }
  optimize(compute_log_likelihood, c(0, 0.9), maximum = TRUE, tol = 0.03)
  best$fit
}

fit_model <- function(model, data, k, basis) {
  formula <- y ~ s(x, k = k, bs = basis)
  fit_gam <- function(family) gam(formula, family, data, method = "REML")
  fit_bam <- function(family) bam(formula, family, data, discrete = TRUE, nthreads = 1)
  make_ar1 <- function(value) corAR1(value, form = ~index, fixed = TRUE)
  make_car1 <- function(value) corCAR1(value, form = ~time, fixed = TRUE)
  switch(model,
    gam = fit_gam(gaussian()),
    bam = fit_bam(gaussian()),
    bam_poisson = fit_bam(poisson()),
    bam_scat = fit_bam(scat()),
    gamm_ar1 = gamm(formula,
      data = data, method = "REML", correlation = corAR1(form = ~index)
    )$gam,
    gamm_car1 = gamm(formula,
      data = data, method = "REML", correlation = corCAR1(form = ~time)
    )$gam,
    gamm_ar1_varexp = gamm(formula,
      data = data, method = "REML", correlation = corAR1(form = ~index),
      weights = varExp(form = ~unit_x)
    )$gam,
    gamm_ar1_profile = fit_profiled_gamm(formula, data, make_ar1),
    gamm_car1_profile = fit_profiled_gamm(formula, data, make_car1),
    gamm_ar1_varexp_profile = fit_profiled_gamm(
      formula, data, make_ar1, varExp(form = ~unit_x)
    ),
    # The default lower bound on the standard deviation, 0.01, depends on the units of y.
    gaulss = gam(list(formula, ~ s(x, k = min(k, 10), bs = basis)),
      gaulss(b = 0.01 * sd(data$y)), data,
      method = "REML"
    ),
    scat = fit_gam(scat()),
    binomial = fit_gam(binomial()),
    poisson = fit_gam(poisson()),
    nb = fit_gam(nb())
  )
}

get_processor_time <- function() sum(proc.time()[c("user.self", "sys.self")])

run_job <- function(job, input_path, min_seconds) {
  input <- file(input_path, "rb")
  on.exit(close(input))
  x <- readBin(input, "double", job$row_count)
  y <- readBin(input, "double", job$row_count)
  grid <- readBin(input, "double", job$grid_size)
  data <- data.frame(x, y)
  if (startsWith(job$model, "gamm")) {
    data <- data[order(x), ]
    data$index <- seq_along(x)
    data$unit_x <- (data$x - min(x)) / diff(range(x))
    # At unit mean spacing, corCAR1's initial value does not depend on the units of x.
    data$time <- data$unit_x * (length(x) - 1)
  }

  set.seed(0) # bam and thin plate bases subsample large inputs
  durations <- numeric()
  repeat {
    start <- get_processor_time()
    fit <- fit_model(job$model, data, job$k, job$basis)
    durations <- c(durations, get_processor_time() - start)
    # The first fit also loads namespaces, so a benchmark needs at least one more.
    if (min_seconds == 0 || sum(durations[-1]) >= min_seconds) break
  }

  # Discrete prediction would round the grid.
  options <- if (inherits(fit, "bam")) list(discrete = FALSE)
  prediction <- do.call(predict, c(
    list(fit, data.frame(x = grid), type = "response", se.fit = TRUE), options
  ))
  # gaulss returns two columns, of which the first is the mean.
  c(min(durations), as.matrix(prediction$fit)[, 1], as.matrix(prediction$se.fit)[, 1])
}

arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
jobs <- read.csv("jobs.csv")
for (index in seq_len(nrow(jobs))) {
  tryCatch(
    {
      values <- run_job(jobs[index, ], paste0(index, ".input"), as.numeric(arguments[2]))
      writeBin(as.double(values), paste0(index, ".output"))
    },
    error = function(error) writeLines(conditionMessage(error), paste0(index, ".error"))
  )
}
