"""The notice for a dev score on examples that the model has learned from."""

import weakref

from envs_registry import ENVS
from spmdp_gym.core.envs.single import StructuredEnv
from spmdp_gym.core.problem import Examples
from spmdp_gym.core.user_values import fingerprint
from spmdp_gym.errors import notice

# Each env is checked once for each learned split, since a callback may score it after every pass.
_CHECKED: weakref.WeakKeyDictionary[StructuredEnv, set[str]] = weakref.WeakKeyDictionary()


def check_dev(env: StructuredEnv, learned_split: str | None) -> None:
    """Give a notice if `env` is a dev split whose examples are also in `learned_split`."""
    splits = env.splits
    if env.split != "dev" or splits is None or learned_split not in ("train", "fit"):
        return
    if learned_split in (checked := _CHECKED.setdefault(env, set())):
        return
    checked.add(learned_split)
    if splits.dev is None:
        if learned_split == "train":
            notice(
                "This dev split is a quarter of the training data, which the model learned from, "
                "so its score is too high. Learn on split='fit', which is the other three quarters."
            )
    elif not (env.corpus and env.spec and env.spec.id in ENVS):  # Our corpora's splits are apart.
        known, dev = set(_hashes(env, splits.train)), _hashes(env, splits.dev)
        shared = sum(each in known for each in dev)
        if 2 * shared > len(dev):  # Any two splits may share a few short examples.
            notice(
                f"{shared} of the {len(dev)} dev examples are also in the training data, so the "
                "dev score is too high."
            )


def _hashes(env: StructuredEnv, examples: Examples) -> list[int]:
    pairs = zip(examples.inputs, examples.golds or (), strict=True)
    return [hash(fingerprint(env.problem.contents(x, gold), depth=10)) for x, gold in pairs]
