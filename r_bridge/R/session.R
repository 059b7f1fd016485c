# What every call goes through.

# Run a function by name, and hand back its warnings and its error as values.
run <- function(name, arguments) {
  warnings <- character()
  outcome <- tryCatch(
    withCallingHandlers(
      # Arguments go by name, so that a call in a condition never holds their values.
      list(value = eval(as.call(c(as.name(name), sapply(names(arguments), as.name))), arguments, environment(run))),
      warning = function(condition) {
        warnings <<- c(warnings, conditionMessage(condition))
        tryInvokeRestart("muffleWarning")
      },
      message = function(condition) tryInvokeRestart("muffleMessage")
    ),
    packageNotFoundError = function(condition) list(missing = condition$package),
    error = function(condition) list(error = enc2utf8(conditionMessage(condition))),
    interrupt = function(condition) list(interrupted = TRUE)
  )
  c(outcome, list(warnings = enc2utf8(unique(warnings))))
}

# Load packages, and give their versions and R's.
versions <- function(packages = character()) {
  loaded <- lapply(packages, function(package) unname(getNamespaceVersion(loadNamespace(package))))
  c(list(R = as.character(getRversion())), setNames(loaded, packages))
}

sparse_matrix <- function(values, rows, pointers, shape) {
  Matrix::sparseMatrix(i = rows, p = pointers, x = values, dims = shape, index1 = FALSE)
}
