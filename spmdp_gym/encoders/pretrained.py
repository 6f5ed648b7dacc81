"""Running a frozen Hugging Face model over sentences that are already split into words."""

import contextlib
import functools
import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, import_extra

_LONGEST_WINDOW = 512  # Attention's cost is quadratic, and farther words add little.
_PIECES_A_BATCH = 2048
_DESCRIPTIONS = ("config.json", "tokenizer*.json", "vocab.*", "merges.txt", "*.model")


class Pretrained:
    """The model in a folder, or with a name on the hub. Its own code is never run."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        self.name, self.revision = name, revision
        with self._reporting():
            is_local = Path(name).is_dir()
            folder = Path(name) if is_local else self._downloaded()
            if not (files := _weight_files(folder)):
                raise ValueError("it has no .safetensors or .bin file")
            self._config = dict(json.loads((folder / "config.json").read_bytes()))
            # A commit on the hub fixes the weights and the tokenizer, whichever of their files
            # have been fetched. So it stands for them in the checksum.
            self.revision = None if is_local else folder.name
            files += sorted({file for pattern in _DESCRIPTIONS for file in folder.glob(pattern)})
            self.checksum = _checksum(files if is_local else [], self.revision or "")

    @functools.cached_property
    def depth(self) -> int:
        """The number of layers. Reading it from the config avoids importing `transformers`."""
        with self._reporting():
            return (
                self._config.get("num_hidden_layers") or self._load("AutoConfig").num_hidden_layers
            )

    def vectors(self, sentences: Sequence[Sequence[str]], layer: int) -> list[np.ndarray]:
        """For each sentence, that layer's float16 output at the first piece of each word."""
        pieces = self._pieces({word for words in sentences for word in words})
        before, after, room = self._frame
        windows: list[list[int]] = []
        wanted: list[np.ndarray] = []  # The places to read in each window.
        owners: list[int] = []
        for number, words in enumerate(sentences):
            ids = [piece for word in words for piece in pieces[word]]
            firsts = np.cumsum([0] + [len(pieces[word]) for word in words])[:-1]
            for start, places in cover(firsts, len(ids), room):
                windows.append(before + ids[start : start + room] + after)
                wanted.append(places - start + len(before))
                owners.append(number)
        parts: list[list[np.ndarray]] = [[] for _ in sentences]
        for owner, found in zip(owners, self._run(windows, wanted, layer), strict=True):
            parts[owner].append(found)
        return [np.concatenate(each) for each in parts]

    def _run(self, windows: list[list[int]], wanted: list[np.ndarray], layer: int) -> list[Any]:
        """Run the model. Windows of similar length are batched together, to limit padding."""
        torch, network = import_extra("torch", "neural"), self._network(layer)
        order = sorted(range(len(windows)), key=lambda k: -len(windows[k]))
        found: list[Any] = [None] * len(windows)
        while order:
            longest = len(windows[order[0]])
            count = max(1, _PIECES_A_BATCH // longest)
            chosen, order = order[:count], order[count:]
            ids = np.full((len(chosen), longest), self._tokenizer.pad_token_id or 0)
            mask = np.zeros_like(ids)
            for row, k in enumerate(chosen):
                ids[row, : len(windows[k])], mask[row, : len(windows[k])] = windows[k], 1
            given = [torch.from_numpy(each).to(network.device) for each in (ids, mask)]
            with torch.inference_mode():
                states = network(input_ids=given[0], attention_mask=given[1]).last_hidden_state
            states = states.clamp(-6e4, 6e4).half().cpu().numpy()
            for row, k in enumerate(chosen):
                found[k] = states[row, wanted[k]]
        return found

    def _pieces(self, distinct: set[str]) -> dict[str, list[int]]:
        """A word such as `[SEP]` stays text, and one that has no piece is the unknown word."""
        words, tokenizer = sorted(distinct), self._tokenizer
        spaced = [" " + word.encode(errors="replace").decode() for word in words]
        found = tokenizer(spaced, add_special_tokens=False, verbose=False)["input_ids"]
        unknown = [tokenizer.unk_token_id or 0]
        return {word: ids or unknown for word, ids in zip(words, found, strict=True)}

    @functools.cached_property
    def _frame(self) -> tuple[list[int], list[int], int]:
        """The special pieces before and after a window, and how many fit between them."""
        probe = self._tokenizer("a", return_special_tokens_mask=True)
        ids, special = probe["input_ids"], probe["special_tokens_mask"]
        before, after = ids[: special.index(0)], ids[len(ids) - special[::-1].index(0) :]
        # Models of the RoBERTa kind cannot use two of their positions. XLNet's -1 means no limit.
        positions = (getattr(self._load("AutoConfig"), "max_position_embeddings", None) or -1) - 2
        limits = (_LONGEST_WINDOW, self._tokenizer.model_max_length, positions)
        room = min(limit for limit in limits if limit > 0) - len(before) - len(after)
        if room < 1:
            raise InputError(f"The encoder {self.name!r} has no room for a word in its window.")
        return before, after, room

    @functools.cached_property
    def _tokenizer(self) -> Any:
        with self._reporting():
            tokenizer = self._load("AutoTokenizer", split_special_tokens=True)
            if len(tokenizer) <= len(tokenizer.all_special_ids):
                raise ValueError("its tokenizer's files are missing")
            return tokenizer

    @functools.lru_cache(maxsize=1)  # noqa: B019
    def _network(self, layer: int) -> Any:
        """Load the network, up to `layer` only."""
        torch = import_extra("torch", "neural")
        with self._reporting():
            config = self._load("AutoConfig")
            config.num_hidden_layers = layer
            network, report = self._load("AutoModel", config=config, output_loading_info=True)
            lacking = [
                k for k in report["missing_keys"] if "pooler" not in k and "decoder" not in k
            ]
            if lacking:
                raise ValueError(f"its weights lack {min(lacking)}")
            # A folder with only T5's encoder says that it has no decoder, but AutoModel adds one.
            network = network.get_encoder() if hasattr(network, "decoder") else network
            return network.float().eval().to("cuda" if torch.cuda.is_available() else "cpu")

    def _downloaded(self) -> Path:
        """The folder in the hub's cache. The network is used only when that has no weights."""
        if Path(self.name).is_absolute() or self.name.startswith("."):
            raise ValueError("there is no such folder")
        cached = import_extra("huggingface_hub", "neural").try_to_load_from_cache
        config = cached(self.name, "config.json", revision=self.revision)
        if not (isinstance(config, str) and _weight_files(Path(config).parent)):
            self._load("AutoModel")
            config = cached(self.name, "config.json", revision=self.revision)
        return Path(config).parent

    def _load(self, kind: str, **options: Any) -> Any:
        with _quiet() as transformers:
            load = getattr(transformers, kind).from_pretrained
            return load(self.name, revision=self.revision, trust_remote_code=False, **options)

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # The hub, the tokenizers and torch share no error class.
            cause = (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
            raise InputError(
                f"The encoder {self.name!r} cannot be loaded ({cause:.200}). "
                "Name a model on the Hugging Face hub, or a folder that holds one."
            ) from None


def cover(firsts: np.ndarray, n_pieces: int, room: int) -> Iterator[tuple[int, np.ndarray]]:
    """Half-overlapping windows of `room` pieces: each one's start, and the `firsts` that it serves.

    A word is read in the window whose centre is nearest.
    """
    starts = np.array([*range(0, n_pieces - room, max(room // 2, 1)), max(n_pieces - room, 0)])
    borders = (starts[:-1] + starts[1:] + room) // 2
    served = np.split(firsts, firsts.searchsorted(borders))
    return ((int(s), places) for s, places in zip(starts, served, strict=True) if len(places))


def _weight_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.safetensors")) or sorted(folder.glob("pytorch_model*.bin"))


def _checksum(files: list[Path], revision: str) -> str:
    digests = [revision.encode()]
    for file in files:
        with file.open("rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha256").digest())
    return hashlib.sha256(b"".join(digests)).hexdigest()


@contextlib.contextmanager
def _quiet() -> Iterator[Any]:
    """`transformers`, without its reports on the layers that are left out on purpose."""
    import_extra("torch", "neural")
    transformers = import_extra("transformers", "neural")
    logging = transformers.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(logging.CRITICAL)
    logging.disable_progress_bar()
    try:
        yield transformers
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
