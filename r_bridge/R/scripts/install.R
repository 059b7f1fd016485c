# Install the packages named on the command line from Bioconductor, into the user's own library.
own_library <- strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]][1]
dir.create(own_library, recursive = TRUE, showWarnings = FALSE)
.libPaths(c(own_library, .libPaths()))
if (identical(unname(getOption("repos")["CRAN"]), "@CRAN@")) chooseCRANmirror(ind = 1)
if (!requireNamespace("BiocManager", quietly = TRUE)) install.packages("BiocManager")
BiocManager::install(commandArgs(trailingOnly = TRUE), update = FALSE, ask = FALSE)
