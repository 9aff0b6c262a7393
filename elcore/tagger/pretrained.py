"""Reading pretrained encoders from the Hugging Face hub or from a folder. Their code is never run."""

from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import constants
from safetensors import SafetensorError, safe_open
from torch import Tensor

from elcore.errors import InputError
from elcore.tagger.pieces import SPLITTER_FILE, PieceSplitter

_EMBEDDINGS = ("word_embeddings.weight", "tok_embeddings.weight", "embed_tokens.weight", "wte.weight")
_LONGEST_WAIT_SECONDS = 86_400


def fetch(name: str, remedy: str, revision: str | None = None) -> Path:
    """Return the folder of an encoder, downloading its settings, tokenizer and safetensors weights if need be."""
    if Path(name).is_dir():
        return Path(name)
    # A mirror's settings may give decades to mean "no limit", which overflows the HTTP client's timer.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_SECONDS)
    try:
        patterns = ["*.json", "*.txt", "*.model", "model*.safetensors"]
        return Path(
            huggingface_hub.snapshot_download(name, revision=revision, allow_patterns=patterns, ignore_patterns=["*/*"])
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name}: neither a folder nor a model that could be downloaded ({type(error).__name__}). {remedy}"
        ) from error


def read_splitter(folder: Path) -> PieceSplitter:
    if (folder / SPLITTER_FILE).is_file():
        return PieceSplitter.load(folder)
    return PieceSplitter(read_tokenizer(folder).backend_tokenizer.to_str())


def read_tokenizer(folder: Path) -> Any:
    library = transformers()
    try:
        return library.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{folder}: has no tokenizer that can be read: {error}") from error


def read_piece_vectors(folder: Path) -> Tensor:
    """Return the encoder's static embeddings as [pieces, width]."""
    for path in sorted(folder.glob("*.safetensors")):
        with safe_open(path, "pt") as weights:
            for key in weights.offset_keys():
                if key.endswith(_EMBEDDINGS):
                    return weights.get_tensor(key)
    raise InputError(f"{folder}: has no word-piece embeddings in safetensors files. Choose another --encoder.")


def read_network(folder: Path, auto_class: str = "AutoModel", **options: Any) -> Any:
    library = transformers()
    try:
        config = library.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        # Named here, because a configuration file could otherwise ask for a kernel from the hub.
        attention = "sdpa" if library.MODEL_MAPPING[type(config)]._supports_sdpa else "eager"
        no_code = {"use_safetensors": True, "trust_remote_code": False, "use_kernels": False}
        return getattr(library, auto_class).from_pretrained(folder, attn_implementation=attention, **no_code, **options)
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise InputError(f"{folder}: not an encoder with safetensors weights: {error}") from error


def transformers() -> Any:
    try:
        import transformers
    except ImportError:
        raise InputError('transformer models need an extra. Run: pip install ".[transformers]"') from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers
