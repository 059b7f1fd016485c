# Tests of differential expression. Matrices are genes x samples, and `tested` numbers the design's class columns.
# The results have a row for each gene, with NA for those that were not tested.

# pi0 cannot be estimated from few p-values, or if none is large. With pi0 = 1, q-values are Benjamini-Hochberg's.
qvalues <- function(p) {
  used <- versions("qvalue")
  p <- pmin(pmax(p, 0), 1)
  pi0 <- tryCatch(qvalue::pi0est(p)$pi0, error = function(condition) NA, warning = function(condition) NA)
  estimated <- isTRUE(pi0 > 0)
  if (!estimated) pi0 <- 1
  q <- if (all(is.na(p))) p else qvalue::qvalue(p, pi0 = pi0, lfdr.out = FALSE)$qvalues
  list(q = q, pi0 = pi0, estimated = estimated, versions = used)
}

edger <- function(counts, classes, design, tested) {
  used <- versions(c("edgeR", "limma"))
  expressed <- normalised_counts(counts, classes)
  fit <- edgeR::glmQLFit(edgeR::estimateDisp(expressed$data, design), design)
  p <- edgeR::glmQLFTest(fit, coef = tested)$table$PValue
  test_result(p, fit$coefficients[, tested, drop = FALSE] / log(2), expressed$kept, used)
}

voom <- function(counts, classes, design, tested) {
  used <- versions(c("edgeR", "limma"))
  expressed <- normalised_counts(counts, classes)
  moderated_test(limma::voom(expressed$data, design), design, tested, expressed$kept, used)
}

limma <- function(logs, design, tested) {
  moderated_test(logs, design, tested, rep(TRUE, nrow(logs)), versions("limma"))
}

normalised_counts <- function(counts, classes) {
  data <- edgeR::DGEList(counts, group = classes)
  kept <- edgeR::filterByExpr(data)
  if (sum(kept) < 2) stop("fewer than two genes have enough reads to pass filterByExpr")
  # edgeR 3.42 renamed it.
  name <- intersect(c("normLibSizes", "calcNormFactors"), getNamespaceExports("edgeR"))[1]
  list(data = getExportedValue("edgeR", name)(data[kept, , keep.lib.sizes = FALSE]), kept = kept)
}

moderated_test <- function(values, design, tested, kept, used) {
  fit <- limma::eBayes(limma::lmFit(values, design))[, tested]
  test_result(if (length(tested) == 1) fit$p.value else fit$F.p.value, fit$coefficients, kept, used)
}

test_result <- function(p, log2_changes, kept, used) {
  rows <- ifelse(kept, cumsum(kept), NA)
  p <- as.vector(p)[rows]
  list(p = p, adjusted = p.adjust(p, "BH"), log2_changes = log2_changes[rows, , drop = FALSE], versions = used)
}
