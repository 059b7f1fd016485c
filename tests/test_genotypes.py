import gzip
import shutil
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed

import biofs
from biofs import BiofsError
from biofs.epistasis import MISSING
from biofs.io import _variants
from biofs.io._plink import read_plink
from biofs.io._vcf import read_vcf

needs_plink = pytest.mark.skipif(not shutil.which("plink1.9"), reason="needs plink1.9")
needs_vcf = pytest.mark.skipif(sys.platform == "win32", reason="cyvcf2 has no build for Windows")
HEADER = """##fileformat=VCFv4.2
##contig=<ID=1>
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="Depth">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\tc\td
"""


def vcf_text(*records):
    return HEADER + "".join("\t".join(record.split()) + "\n" for record in records)


def plink(folder, options):
    command = f"plink1.9 --bfile s --allow-no-sex --threads 1 --memory 256 --out p {options}"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


@pytest.fixture
def calls():
    random = np.random.default_rng(0)
    X = random.binomial(2, random.uniform(0.01, 0.99, 80), (203, 80)).astype(np.int8)
    X[(X == 1) & (random.random(X.shape) < np.linspace(0, 1, 80) ** 3)] = 0
    X[random.random(X.shape) < random.uniform(0, 0.15, 80)] = MISSING
    return X


@pytest.fixture
def bed(calls, tmp_path):
    variants = {"chromosome": ["1"] * 80, "bp_position": range(1, 81), "allele_1": ["A"] * 80, "allele_2": ["G"] * 80}
    to_bed(tmp_path / "s.bed", calls, variants)
    return tmp_path / "s.bed"


def with_phenotypes(bed, values):
    lines = (f"f{i} s{i} 0 0 {1 + i % 2} {values[i % len(values)]}\n" for i in range(203))
    bed.with_suffix(".fam").write_text("".join(lines))
    return read_plink(bed)


@pytest.mark.parametrize("suffix", [".bed", ".bim", ".fam"])
def test_plink_is_read_from_any_of_its_files(bed, calls, suffix):
    adata = read_plink(bed.with_suffix(suffix))
    assert adata.X.dtype == np.int8
    np.testing.assert_array_equal(adata.X, calls)
    assert list(adata.var.iloc[4]) == ["1", 5, "A", "G"]


def test_plink_phenotype_coding(bed, tmp_path):
    adata = with_phenotypes(bed, ["1", "2", "0", "-9", "NA"])
    assert list(adata.obs["label"].cat.add_categories("").fillna("")[:5]) == ["control", "case", "", "", ""]
    adata.write_h5ad(tmp_path / "s.h5ad")
    assert list(with_phenotypes(bed, ["ill", "well"]).obs["label"][:2]) == ["ill", "well"]
    assert list(with_phenotypes(bed, ["1.5", "2", "0"]).obs["phenotype"][:3]) == [1.5, 2, 0]
    for values in (["-9"], ["1.5", "2"]):  # sex must not stand in for the phenotype
        with pytest.raises(BiofsError, match="no labels"):
            biofs.tl.epistasis(with_phenotypes(bed, values))


def test_a_zero_one_phenotype_has_no_cases(bed):
    with pytest.warns(UserWarning, match="no cases"):
        adata = with_phenotypes(bed, ["0", "1"])
    with pytest.raises(BiofsError, match="no cases"):
        biofs.tl.epistasis(adata)
    biofs.tl.epistasis(adata, "phenotype", n_jobs=1)
    assert list(adata.uns["epistasis"]["data"]["class_sizes"]) == [102, 101]


def test_names_are_unique_whatever_the_spacing(bed):
    names = [".", ".", "NA", "rs1", "rs1", *(f"v{i}" for i in range(75))]
    bed.with_suffix(".bim").write_text("".join(f"1  {name} 0 {i} A G\r\n\r\n" for i, name in enumerate(names)))
    bed.with_suffix(".fam").write_text("".join(f"{i // 2}\t{i % 2}\t0\t0\t0\t1\n" for i in range(203)))
    adata = read_plink(bed)
    assert list(adata.var_names[:5]) == ["1:0:G:A", "1:1:G:A", "NA", "rs1:A", "rs1:A#1"]
    assert list(adata.obs_names[:3]) == ["0_0", "0_1", "1_0"]


@pytest.mark.parametrize(
    ("suffix", "damage", "cause"),
    [
        (".bed", lambda content: content[:-1], "truncated"),
        (".bed", lambda content: b"", "truncated"),
        (".bed", lambda content: content + b"\0", "too long"),
        (".bed", lambda content: b"chr1\t1\t2\n", "does not start like"),
        (".bim", lambda content: content[:-4], "six fields"),
        (".bim", lambda content: content.replace(b"\t80\t", b"\tx\t"), "positions"),
        (".fam", lambda content: b"", "six fields"),
    ],
)
def test_damaged_plink_files(bed, suffix, damage, cause):
    file = bed.with_suffix(suffix)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(BiofsError, match=cause):
        read_plink(bed)


def test_absent_and_oversized_plink_files(bed, monkeypatch):
    monkeypatch.setattr(_variants, "MAX_CALLS", 1000)
    with pytest.raises(BiofsError, match="limit"):
        read_plink(bed)
    bed.with_suffix(".fam").unlink()
    with pytest.raises(BiofsError, match=r"no 's\.fam'"):
        read_plink(bed)


@needs_vcf
@needs_plink
def test_a_vcf_from_plink_has_the_same_genotypes(bed, calls):
    plink(bed.parent, "--recode vcf-iid bgz")
    adata = read_vcf(bed.with_name("p.vcf.gz"))
    flipped = (adata.var["counted_allele"] == "G").to_numpy()
    assert 0 < flipped.sum() < 80
    np.testing.assert_array_equal(np.where(flipped & (adata.X >= 0), 2 - adata.X, adata.X), calls)


@needs_vcf
def test_vcf_alleles_ploidy_and_gaps(tmp_path):
    text = vcf_text(
        "1 5 rs1 A G . . . GT:DP 0/0:3 0|1:4 1/1:. ./.:0",
        "1 6 rs2 A G,T . . . GT 1/2 2/2 0/1 ./1",
        "1 7 . C T . . . GT 1 0 . 0/1",
        "1 8 rs4 C T . . . GT 1 0 . 1",
        "1 9 rs5 C . . . . GT 0/0 0/0 0/0 ./.",
    )
    (tmp_path / "s.vcf").write_text(text)
    adata, m = read_vcf(tmp_path / "s.vcf"), MISSING
    assert adata.X.T.tolist() == [[0, 1, 2, m], [1, 0, 1, m], [1, 2, 0, m], [2, 0, m, 1], [2, 0, m, 2], [0, 0, 0, m]]
    assert list(adata.var_names) == ["rs1", "rs2:G", "rs2:T", "1:7:C:T", "rs4", "rs5"]
    assert list(adata.var.loc["rs2:T"]) == ["1", 6, "T", "A"]
    adata.write_h5ad(tmp_path / "s.h5ad")


@needs_vcf
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"gene\tvalue\n", "not valid VCF"),
        (HEADER.encode(), "no variants"),
        (vcf_text("1 5 a A G . . . GT 0/0 0/0 0/0 0/0", "1 6 b A G . . . GT 0/0").encode(), "after 1:5"),
        (vcf_text("1 5 a A G . . . DP 1 2 3 4").encode(), "no genotype calls"),
        (vcf_text("1 5 a A G . . . GT 0/0/1 0/0 0/0 0/0").encode(), "3 alleles"),
        (gzip.compress(vcf_text("1 5 a A G . . . GT 0/0 0/0 0/0 0/0").encode(), mtime=0)[:-9], "cut short"),
        (gzip.compress(b"0" * 2**24, 6, mtime=0) * 8, "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_vcf_files(tmp_path, content, cause):
    (tmp_path / "s.vcf").write_bytes(content)
    with pytest.raises(BiofsError, match=cause):
        read_vcf(tmp_path / "s.vcf")


@needs_plink
def test_filter_snps_agrees_with_plink(bed):
    plink(bed.parent, "--hardy")
    theirs = pd.read_csv(bed.with_name("p.hwe"), sep=r"\s+")["P"]
    adata = read_plink(bed)
    everything = biofs.pp.filter_snps(adata, min_maf=0, max_missing=1, min_hwe_pval=0, copy=True)
    np.testing.assert_allclose(everything.var["hwe_pval"], theirs, rtol=1e-3)
    assert "maf" not in adata.var
    plink(bed.parent, "--maf 0.1 --geno 0.1 --hwe 1e-6 --write-snplist")
    biofs.pp.filter_snps(adata, min_maf=0.1)
    assert 0 < adata.n_vars < 50
    assert list(adata.var_names) == bed.with_name("p.snplist").read_text().split()


def test_hardy_weinberg_skips_other_samples_and_sex_chromosomes():
    controls = np.repeat([0, 1, 2], [1000, 2000, 1000])
    X = np.column_stack([np.r_[controls, np.ones(4000)], *[np.tile([0, 2], 4000)] * 3, np.ones(8000)])
    var = pd.DataFrame({"chromosome": ["1", "chrX", "23", "2", "3"]}, list("abcde"))
    adata = anndata.AnnData(X, var=var)
    assert list(biofs.pp.filter_snps(adata, copy=True).var_names) == ["b", "c"]
    assert list(biofs.pp.filter_snps(adata, hwe_samples=np.arange(8000) < 4000, copy=True).var_names) == ["a", "b", "c"]
    with pytest.raises(BiofsError, match="No SNP passes"):
        biofs.pp.filter_snps(adata[:, ["d", "e"]])
