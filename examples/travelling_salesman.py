"""The travelling salesman: a task with no gold output, on cities that are drawn afresh each time.

A linear policy learns from the tours' lengths alone. It is set beside the nearest-neighbour
heuristic, and on 10 cities beside the shortest tours.

Run this file, or: spmdp train examples/travelling_salesman.py:Salesman20-v0
"""

import functools
import itertools
import sys

import numpy as np

import spmdp_gym


class Salesman:
    """Find a short round trip from city 0 through all the others, given the table of their
    distances. An action is the next city.

    y is the cities visited so far.
    """

    def initial(self, x):
        return (0,)

    def actions(self, x, y):
        return [city for city in range(len(x)) if city not in y]

    def apply(self, x, y, city):
        return (*y, city)

    def feature_matrix(self, x, y, cities):
        rows = x[cities]
        among = np.sort(rows[:, cities], axis=1)  # From each city to the others, nearest first.
        facts = np.column_stack(
            [
                rows[:, y[-1]],  # How far the city is from here,
                rows[:, 0],  # from home,
                among.mean(axis=1),  # from all that are left,
                among[:, :2].sum(axis=1),  # and from the nearest one
                among[:, :3].max(axis=1),  # or two of those.
            ]
        )
        return np.hstack([facts, facts * (2 * len(y) / len(x) - 1)])

    def input_loss(self, x, y):
        """The length so far. The last city adds the way home."""
        return x[y[:-1], y[1:]].sum() + (x[y[-1], 0] if len(y) == len(x) else 0)


def random_cities(rng, count):
    """The distances between random points in the unit square, and no gold output."""
    points = rng.random((count, 2))
    return np.linalg.norm(points[:, None] - points, axis=2), None


def nearest_neighbour(x):
    """Always go to the nearest city that is left."""
    tour = [0]
    while left := [city for city in range(len(x)) if city not in tour]:
        tour.append(min(left, key=x[tour[-1]].__getitem__))
    return tuple(tour)


def shortest_tour(x):
    """Dynamic programming over sets of cities (Held and Karp 1962). It takes n^2 2^n steps."""
    cities = range(1, len(x))
    best = {(frozenset([last]), last): (x[0, last], (0, last)) for last in cities}
    for size in range(2, len(x)):
        for seen in map(frozenset, itertools.combinations(cities, size)):
            for last in seen:
                ways = (best[seen - {last}, before] for before in seen - {last})
                best[seen, last] = min((far + x[way[-1], last], (*way, last)) for far, way in ways)
    ways = (best[frozenset(cities), last] for last in cities)
    return min((far + x[way[-1], 0], way) for far, way in ways)[1]


for count in (10, 20):
    generate = functools.partial(random_cities, count=count)
    spmdp_gym.register_task(f"Salesman{count}-v0", Salesman(), generate=generate, max_actions=count)


def main(small=False):
    """Print the mean length of each method's tours on the test split, and give them."""
    import gymnasium as gym
    from spmdp_agents import Rloo

    task, lengths = Salesman(), {}
    for count in (10, 20):
        env = gym.make(f"Salesman{count}-v0")
        agent = Rloo().learn(env, steps=10_000 if small else 200_000)
        inputs = env.unwrapped.for_split("test").examples.inputs[: 10 if small else None]
        tours = {"nearest neighbour": map(nearest_neighbour, inputs)}
        tours["learned"] = agent.predict(inputs)
        if count == 10:
            tours["shortest"] = map(shortest_tour, inputs)
        for method, found in tours.items():
            lengths[count, method] = np.mean(list(map(task.input_loss, inputs, found)))
            print(f"{count} cities, {method}: {lengths[count, method]:.3f}")
    return lengths


if __name__ == "__main__":
    main(small="--small" in sys.argv)
