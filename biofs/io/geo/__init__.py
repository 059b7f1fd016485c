"""Records of NCBI's Gene Expression Omnibus, from a file or by accession."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
