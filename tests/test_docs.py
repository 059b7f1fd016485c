"""Each page's code blocks run, in order, in a folder with the files that they mention.

``console`` blocks install things or start the tests and benchmarks, so they are not run here.
"""

import gzip
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from bed_reader import to_bed

import biofs
from biofs.cli import main

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))) if BLOCK.search(page.read_text())]


@pytest.fixture(scope="module")
def users_files(tmp_path_factory):
    folder, counts = tmp_path_factory.mktemp("files"), biofs.datasets.simulate_counts(30, 300, effect=2)
    for name in ("counts.tsv", "counts.tsv.gz"):
        counts.to_df().T.astype(int).to_csv(folder / name, sep="\t")
    sheet = counts.obs.rename(columns={"label": "condition"})
    sheet.to_csv(folder / "samples.tsv", sep="\t")
    sheet.to_excel(folder / "samples.xlsx")

    snps = biofs.datasets.simulate_snps(100, 100, 12)
    to_bed(folder / "study.bed", snps.X, properties={"pheno": 1 + (snps.obs["label"] == "case").to_numpy()})
    snps.obs.rename(columns={"label": "status"}).to_csv(folder / "people.tsv", sep="\t")
    lines = ["##fileformat=VCFv4.2", "##contig=<ID=1>", '##FORMAT=<ID=GT,Number=1,Type=String,Description="">']
    lines.append("\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *snps.obs_names]))
    for j, calls in enumerate(snps.X.T, 1):
        lines.append(f"1\t{j}\trs{j}\tA\tG\t.\t.\t.\tGT\t" + "\t".join(("0/0", "0/1", "1/1")[c] for c in calls))
    (folder / "study.vcf.gz").write_bytes(gzip.compress(("\n".join(lines) + "\n").encode()))

    shipped = subprocess.check_output(["Rscript", "-e", 'cat(system.file("extdata", package="GEOquery"))'], text=True)
    for name in ("GDS507.soft.gz", "GPL97.annot.gz"):
        shutil.copy(Path(shipped, name), folder)
    return folder


@pytest.mark.filterwarnings("ignore:MyGene failed")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_code_blocks_run(page, users_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(users_files, tmp_path / "work"))
    monkeypatch.setattr(biofs.settings, "cache_dir", users_files)
    monkeypatch.setattr(biofs.settings, "offline", True)
    namespace = {"__name__": "page"}
    for language, code in BLOCK.findall(page.read_text()):
        assert language in ("python", "bash", "r", "console") or language.startswith("{")  # a Sphinx directive
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "r":
            subprocess.run(["Rscript", "-"], input=code, text=True, check=True)
        elif language == "bash":
            for program, *arguments in map(shlex.split, code.splitlines()):
                assert Path(program).name == "biofs"
                assert main(arguments) == 0
    plt.close("all")
