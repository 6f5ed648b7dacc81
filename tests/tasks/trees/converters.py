"""Small converters for tests: train on some pages, and convert others."""

import gymnasium as gym
from spmdp_agents import make_agent


def site(body, head="", lang=""):
    menu = "<div class=nav><a>Home</a> <a>Help</a></div>"
    foot = "<div class=foot>Example Shop</div>"
    return f"<html lang='{lang}'><head>{head}</head><body>{menu}{body}{foot}</body></html>"


def trained(pairs, agent="dagger", **keywords):
    return make_agent(agent).learn(gym.make("TreeTransform-v1", train=list(pairs), **keywords))


def converted(agent, page, **keywords):
    """A record, or XML without its indentation."""
    (output,) = agent.predict([page], **keywords)
    if hasattr(output, "to_xml"):
        return "".join(line.strip() for line in output.to_xml().splitlines())
    return output
