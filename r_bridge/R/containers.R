# Bioconductor's containers, to and from their parts: `assays` (genes x samples, the main one first), `samples`,
# `genes`, `sample_names`, `gene_names` and `metadata`. Names travel apart, since a data frame's must be unique.

build_container <- function(kind, parts) {
  assays <- lapply(parts$assays, `dimnames<-`, list(parts$gene_names, parts$sample_names))
  switch(kind,
    SummarizedExperiment = summarized_experiment(assays, parts),
    ExpressionSet = expression_set(assays, parts),
    DGEList = dge_list(assays, parts)
  )
}

summarized_experiment <- function(assays, parts) {
  loadNamespace("SummarizedExperiment")
  annotation <- function(table, names) S4Vectors::DataFrame(table, row.names = names, check.names = FALSE)
  SummarizedExperiment::SummarizedExperiment(
    assays,
    rowData = annotation(parts$genes, parts$gene_names),
    colData = annotation(parts$samples, parts$sample_names),
    metadata = parts$metadata
  )
}

expression_set <- function(assays, parts) {
  annotation <- function(table, names) Biobase::AnnotatedDataFrame(`row.names<-`(table, names))
  names(assays) <- make.unique(c("exprs", names(assays)[-1]))
  Biobase::ExpressionSet(
    list2env(lapply(assays, as.matrix), parent = emptyenv()),
    phenoData = annotation(parts$samples, parts$sample_names),
    featureData = annotation(parts$genes, parts$gene_names),
    experimentData = Biobase::MIAME(other = parts$metadata)
  )
}

dge_list <- function(assays, parts) {
  container <- edgeR::DGEList(as.matrix(assays[[1]]))
  container$samples[names(parts$samples)] <- parts$samples
  if (ncol(parts$genes)) container$genes <- `row.names<-`(parts$genes, parts$gene_names)
  container$metadata <- parts$metadata
  container
}

container_parts <- function(container) {
  # An S4 class is known only once its package is loaded.
  package <- attr(class(container), "package")
  if (!is.null(package) && package != ".GlobalEnv") loadNamespace(package)
  if (!isS4(container) && is.list(container) && length(container) == 1 && isS4(container[[1]])) {
    return(container_parts(container[[1]])) # as GEOquery::getGEO returns it
  }
  parts <- if (is(container, "SummarizedExperiment")) {
    list(
      assays = as.list(SummarizedExperiment::assays(container)),
      samples = SummarizedExperiment::colData(container),
      genes = SummarizedExperiment::rowData(container),
      metadata = S4Vectors::metadata(container)
    )
  } else if (is(container, "ExpressionSet")) {
    assays <- as.list(Biobase::assayData(container))
    list(
      assays = assays[union("exprs", sort(names(assays)))],
      samples = Biobase::pData(container),
      genes = Biobase::fData(container),
      metadata = Biobase::notes(container),
      platform = Biobase::annotation(container)
    )
  } else if (is(container, "DGEList")) {
    list(
      assays = list(counts = container$counts), samples = container$samples, genes = container$genes,
      metadata = container$metadata, has_groups = length(unique(container$samples$group)) > 1
    )
  } else {
    stop("it is of class ", class(container)[1])
  }
  if (!length(parts$assays)) stop("it has no assay")
  main <- parts$assays[[1]]
  if (is.null(names(parts$assays))) names(parts$assays) <- character(length(parts$assays))
  names(parts$assays) <- plain_names(names(parts$assays))
  parts$assays <- lapply(parts$assays, plain_matrix)
  for (name in c("samples", "genes", "metadata")) parts[name] <- list(plain(parts[[name]]))
  c(parts, list(gene_names = plain(rownames(main)), sample_names = plain(colnames(main))))
}

save_container <- function(kind, parts, path) {
  saveRDS(build_container(kind, parts), path, compress = FALSE)
}

read_container <- function(path, max_megabytes) {
  mem.maxVSize(max_megabytes)
  container <- tryCatch(readRDS(path), finally = mem.maxVSize(Inf))
  container_parts(container)
}

plain_matrix <- function(assay) {
  if (is(assay, "sparseMatrix")) {
    return(as(as(as(assay, "dMatrix"), "generalMatrix"), "CsparseMatrix"))
  }
  if (length(dim(assay)) != 2) stop("an assay is not a matrix")
  assay <- as.matrix(assay)
  if (!is.numeric(assay) && !is.logical(assay)) stop("an assay does not hold numbers")
  assay
}

# What Python can hold: vectors, and tables and named lists of them. Anything else is NULL.
plain <- function(value) {
  if (is.data.frame(value) || is(value, "DataFrame")) return(plain_table(value))
  if (is(value, "Rle")) return(plain(S4Vectors::decode(value)))
  if (is.factor(value)) return(`levels<-`(value, enc2utf8(levels(value))))
  if (is.character(value)) return(enc2utf8(value))
  if (inherits(value, c("Date", "POSIXt", "numeric_version"))) return(as.character(value))
  if (is.numeric(value) || is.logical(value)) return(value)
  if (is.list(value) && !is.null(names(value))) return(setNames(lapply(value, plain), plain_names(names(value))))
  NULL
}

plain_table <- function(table) {
  columns <- lapply(as.list(table), function(column) {
    if (length(dim(column)) > 1) return(NULL)
    if (is.list(column) || is(column, "AtomicList")) {
      column <- vapply(as.list(column), function(cell) paste(unlist(plain(cell)), collapse = ", "), "")
    }
    plain(column)
  })
  columns <- Filter(Negate(is.null), setNames(columns, plain_names(names(table))))
  rows <- if (is.data.frame(table)) plain(attr(table, "row.names")) else seq_len(nrow(table))
  structure(columns, class = "data.frame", row.names = rows, index_name = attr(table, "index_name"))
}

plain_names <- function(names) {
  enc2utf8(make.unique(as.character(ifelse(is.na(names) | names == "", "unnamed", names))))
}
