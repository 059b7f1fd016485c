# Print the version of R, and of each package named on the command line that is installed.
cat(sprintf("version\tR\t%s\n", getRversion()))
for (package in commandArgs(trailingOnly = TRUE)) {
  if (nzchar(system.file(package = package))) cat(sprintf("version\t%s\t%s\n", package, packageVersion(package)))
}
