# edgeR's standard analysis in a plain R. Arguments: a count table and its sample sheet.
# It runs once for each line of input, and prints the seconds taken and the number of genes that pass.
suppressMessages(library(edgeR))
files <- commandArgs(trailingOnly = TRUE)
counts <- as.matrix(read.delim(files[1], row.names = 1, check.names = FALSE))
group <- factor(read.delim(files[2], row.names = 1)[colnames(counts), "label"])
requests <- file("stdin", "r")
while (length(readLines(requests, 1))) {
  seconds <- system.time(gcFirst = FALSE, {
    design <- model.matrix(~group)
    y <- DGEList(counts, group = group)
    y <- calcNormFactors(y[filterByExpr(y), , keep.lib.sizes = FALSE])
    test <- glmQLFTest(glmQLFit(estimateDisp(y, design), design), coef = 2)
    fdr <- p.adjust(test$table$PValue, "BH")
  })[["elapsed"]]
  cat(seconds, sum(fdr < 0.001), "\n")
  flush(stdout())
}
