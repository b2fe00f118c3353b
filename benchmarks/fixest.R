# Prints a coefficient and its standard error: Rscript fixest.R FILE CALL COEFFICIENT
suppressMessages({library(data.table); library(fixest); library(splines)})
arguments <- commandArgs(TRUE)
threads <- parallel::detectCores()
setFixest_nthreads(threads)
data <- fread(arguments[1], stringsAsFactors = TRUE, nThread = threads)
model <- eval(str2lang(arguments[2]))
cat(format(coeftable(model)[arguments[3], 1:2], digits = 12), "\n")
