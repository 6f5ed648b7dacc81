"""Gives Gymnasium the built-in ids, and the `dense/` id that goes with each id."""

import gymnasium

from envs_registry import ENVS, FAMILIES

DENSE = "dense"  # The namespace.


def register_built_in() -> None:
    """Register the table in `envs_registry`. Entry points are text, so no family is imported."""
    for env_id, entry in ENVS.items():
        family = FAMILIES[entry.family]
        gymnasium.register(
            env_id,
            entry_point=f"{family.package}.env:{family.env}",
            vector_entry_point=f"{family.package}.env:make_vector",
            kwargs={"corpus": entry.corpus} if entry.corpus else {},
            # The envs check their own call order, and these wrappers cost a tenth of a step.
            order_enforce=False,
            disable_env_checker=True,
        )
        register_dense(env_id)


def register_dense(env_id: str) -> None:
    """Register `dense/ID` for a registered id, in place of any earlier one.

    An id whose actions do not fit gets one too, so that making it can say why it fails.
    """
    dense_id = f"{DENSE}/{env_id.replace('/', '-')}"  # An id has only one namespace.
    gymnasium.registry.pop(dense_id, None)
    gymnasium.register(
        dense_id,
        entry_point="spmdp_gym.wrappers.dense_ids:make",
        vector_entry_point="spmdp_gym.wrappers.dense_ids:make_vector",
        # A worker process does not know a user's id, so it gets the whole spec.
        kwargs={"base": env_id if env_id in ENVS else gymnasium.spec(env_id)},
        order_enforce=False,
        disable_env_checker=True,
    )
