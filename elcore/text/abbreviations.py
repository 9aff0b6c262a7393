"""Words whose full stop does not end a sentence. None of them is also a common word that could end one."""

from functools import cache

import numpy as np

MAX_LENGTH = 8

_SHARED = "dr prof st mr mrs jr sr ir nr ca vs mgr mme mlle ste inc corp ltd bros"
_BY_LANGUAGE = {
    "nl": "dhr mevr mw drs ds ing fr tel blz bijv bv art jl resp incl excl afd gem zgn vnl evt mln mld "
    "gebr jhr th ph chr",
    "en": "ms messrs gen gov sen rep rev lt col capt sgt maj hon mt ft co dept approx esq",
    "de": "hr hrn hh fr frl frk gen kt kant bez bzw vgl sog abs art str geb geh kgl königl kais kaiserl eidg eidgen "
    "schweiz franz engl ital amerik russ österr se sr maj exz pfr dir präs ing co cie th ph chr joh jos hch "
    "jan febr feb aug sept okt nov dez dec oct mill proz ct rp frhr frhrn ver insp allg oberstlt ch al u",
}


@cache
def packed_abbreviations(language: str) -> np.ndarray:
    """Return each abbreviation's Latin-1 bytes as one integer, sorted, for the scanner to search."""
    words = f"{_SHARED} {_BY_LANGUAGE.get(language, '')}".split()
    return np.unique(np.array([int.from_bytes(word.encode("latin-1")) for word in words], np.uint64))
