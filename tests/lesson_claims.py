"""What each lesson says of its plots and results, and the test of each statement.

A key quotes the lesson or its solutions. Its value is an expression in the lesson's variables, and
must be true once the whole lesson and its solutions have run. If one fails for a seed, change the
sentence or the experiment, and never the seed.
"""

# Run after a lesson, for the expressions to use.
TERMS = '''
import re

import numpy as np
from matplotlib.text import Text

def rising(*values):
    return all(np.diff(values) > 0)

def drawn(caption, data, **keywords):
    """Whether the drawing of that state space has this caption."""
    figure = state_space(gym.make("SeqLabel-v1", train=data, **keywords))
    return any(caption in text.get_text() for text in figure.findobj(Text))

def first_choices(env):
    """The end of the episode that lesson 6 draws, where a tie goes to the first action."""
    observation, info = env.reset(options={"index": 0})
    while observation:
        action = observation.actions[env.unwrapped.oracle_costs().argmin()]
        observation, *_, info = env.step(action)
    return info["prediction"]

def seed_curves(comparison, agent):
    """[seeds, points] The thin lines that lesson 8 draws for an agent."""
    rows = [r for r in comparison.runs if (r["agent"], r["metric"]) == (agent, "accuracy")]
    seeds = sorted({row["seed"] for row in rows})
    return np.array([[row["value"] for row in rows if row["seed"] == seed] for seed in seeds])
'''

CLAIMS = {}

CLAIMS[1] = {
    "the gold output is *ommanding*": "''.join(examples.golds[0]) == 'ommanding'",
    "the rewards add up to $9 - 1$": "total == 8",
    "action 14, which is *o*": "env.unwrapped.action_name(14) == 'o'",
    "Left to right, they form a tree.": "drawn('15 states, 14 transitions', tiny)",
    "a policy that may read the gold output and so makes no mistake": (
        "replay(Oracle(), gym.make('SeqLabel-v1', train=tiny)).loss == 0"
    ),
    "several paths lead to the same output": (
        "drawn('27 states, 54 transitions', tiny, order='free')"
    ),
    "a word of 14 letters has it score 364 actions, to choose among more than $10^{19}$": (
        "lengths[-1] == 14 and 26 * 14 == 364 and 26**14 > 1e19"
    ),
    "the whole data set has only 55 distinct words": "known == tested and len(known) == 55",
    "Random guesses get about 1 letter in 26.": "abs(accuracy['random'] - 100 / 26) < 0.5",
    "SARSA gets over 80% from rewards alone, and the oracle gets them all.": (
        "accuracy['SARSA'] > 80 and accuracy['oracle'] == 100"
    ),
    "the first test word that SARSA misreads": "replay(agent, test, wrong).loss > 0",
    "For *man* that gives 40 and 64 states.": (
        "drawn('40 states', man) and drawn('64 states', man, order='free')"
    ),
    "The word is *(n)ormalization*.": (
        "''.join(test.unwrapped.examples.golds[index]) == 'ormalization'"
    ),
}

CLAIMS[2] = {
    "A discount of 0 reads the most letters, and 0.9 is over 10 points behind it.": (
        "accuracy[0] == max(accuracy.values()) > accuracy[0.9] + 10"
    ),
    # If so, the pictures explain how Q differs between the first letters of two words.
    "We put the weights of the run with a discount of 0 back in their pixels' places.": """
        np.allclose(
            pictures @ np.subtract(*(1.0 * env.unwrapped.examples.inputs[k][0] for k in (0, 2))),
            np.subtract(*(env.reset(options={'index': k})[0].scores(weights[0]) for k in (0, 2))),
            atol=1e-4,
        )""",
    "the red hole in *o*": "pictures[14].reshape(16, 8)[6:9, 2:6].mean() < -0.05",
    "the gap of *c*": "pictures[2].reshape(16, 8)[6:10, 3:].mean() < -0.05",
    "the inside of *u*": "pictures[20].reshape(16, 8)[2:9, 2:4].mean() < -0.05",
    "The panel for *j* is the faintest.": "abs(pictures).mean(axis=1).argmin() == 9",
    "That letter is the rarest": """
        np.unique(np.concatenate(env.unwrapped.examples.golds), return_counts=True)[1].argmin() == 9
        """,
    "Expect much the same curve as SARSA's.": (
        "np.allclose(*(sarsa(env, 4, 0.5, target=f)[1] for f in (q_target, sarsa_target)), atol=4)"
    ),
    "The cold run learns fastest at first": "cold[0] > max(hot[0], sarsa(env, 1)[1][0])",
    "in the second pass, this curve is below the cold one": "curve[1] < cold[1]",
    "Why does the hot one stay flat?": "max(hot) - min(hot) < 2 < cold[-1] - cold[0]",
    "the greedy policy reads over 35% of `dev`": "evaluate(greedy(theta), dev)['accuracy'] > 35",
    "every action starts with a value a little over 1": "1 < first_value < 1.5",
}

CLAIMS[3] = {
    "we can also nudge $\\theta$ and measure the slope of $J$": (
        "abs((policy(theta + 1e-6 * direction) - pi) @ reward / 1e-6 - pi @ (reward * g)) < 1e-4"
    ),
    "The last line is no accident": "abs(pi @ g) < 1e-9",
    # An unbiased estimate is taken to be one within three standard errors.
    "With rewards at each step, $\\beta = 0$ is already unbiased.": (
        "abs(means[0, 0] - 25 / 26**2) < 3 * errors[0, 0] < 0.01"
    ),
    "a small $\\beta$ gives the first letter next to no credit": "abs(means[1:, :2]).max() < 0.002",
    "$\\beta = 1$ is unbiased but very noisy": (
        "abs(means[1, 3] - 25 / 26**2) < 3 * errors[1, 3] and errors[1, 3] > 4 * errors[0, 3]"
    ),
    "leaves the expectation as it is and removes most of the noise": (
        "abs(means[2, 3] - 25 / 26**2) < 3 * errors[2, 3] < errors[1, 3]"
    ),
    "With a reward at each step, $\\beta = 0$ beats $\\beta = 1$.": """
        accuracy['per-decision', 0] > accuracy['per-decision', 1] + 3
        and curves['per-decision', 0][1, -1] < curves['per-decision', 1][1, -1]""",
    "the two long traces are far ahead of the two short ones": """
        min(accuracy['per-episode', beta] for beta in (0.9, 1))
        > max(accuracy['per-episode', beta] for beta in (0, 0.5)) + 15""",
    "Even at its best, the late reward learns far more slowly": """
        min(np.interp(120, *curves['per-episode', beta]) for beta in BETAS)
        > max(curves['per-decision', beta][1, -1] for beta in BETAS)""",
    "noise hides the difference": "evaluate(no_baseline, dev)['accuracy'] < 30",
    "Only a handful of letters are left.": "n_letters < 12",
}

CLAIMS[4] = {
    "With no context, the three orders are within two points of each other.": (
        "np.ptp([scores[order, 0] for order in ORDERS]) < 2"
    ),
    "Context adds about ten points or more to every order": (
        "all(min(scores[order, 10]) > max(scores[order, 0]) + 9.5 for order in ORDERS)"
    ),
    "the free order gains the most": (
        "min(scores['free', 10]) > np.max([scores[order, 10] for order in ORDERS[:2]]) + 4"
    ),
    "left-to-right at the first letter, and right-to-left at the last": (
        "by_position['left-to-right'].argmin() == 0 and by_position['right-to-left'].argmin() == 7"
    ),
    "The free order has no such dip.": """
        2 * np.ptp(by_position['free']) < min(np.ptp(by_position[each]) for each in ORDERS[:2])""",
    "its order, which jumps about in the word": """
        all(
            abs(np.diff([int(s.name.split(':')[0]) for s in replay(agent, env, k).steps])).max() > 1
            for k in chosen
        )""",
    "So the hard letters come last": "by_step[:3].mean() > by_step[-3:].mean()",
    "The last decision is right less often than the first": "by_step[-1] < by_step[0]",
    "On new words the long context does harm.": "context_gain < -5",
    "The test set has only 11 distinct words": (
        "len(set(map(tuple, unseen.unwrapped.for_split('test').examples.golds))) == 11"
    ),
}

CLAIMS[5] = {
    "After one pass the imitators read about three letters in four": (
        "all(70 < curves[name][0] < 80 for name in ('dagger', 'searn'))"
    ),
    "the reinforcement learners fewer than half": (
        "max(curves['sarsa'][0], curves['olpomdp'][0]) < 50"
    ),
    "the imitators gain little after four passes": (
        "all(max(curves[name]) < curves[name][2] + 3 for name in ('dagger', 'searn'))"
    ),
    "By 32 passes SARSA has caught up": (
        "curves['sarsa'][5] > max(curves['dagger'][5], curves['searn'][5]) - 1"
    ),
    "at 64 all four are within five points": "np.ptp([each[6] for each in curves.values()]) < 5",
    "a teacher buys speed, and not a better final reader": (
        "max(curves['sarsa']) > max(curves['dagger'] + curves['searn']) - 1.5"
    ),
    "**Rolling in with the reference** fails whatever the roll-out.": (
        "min(losses['reference', each] for each in ROLL_OUTS) >= 8"
    ),
    "**Learned roll-in, reference roll-out** recovers, but pays the toll.": (
        "losses['learned', 'reference'] == TOLL + 1"
    ),
    "**With some learned roll-outs** it finds that it drives better than its teacher.": (
        "losses['learned', 'mixture'] == losses['learned', 'learned'] == 1"
    ),
    "The driver changes sooner, between 0.5 and 0.7.": "0.5 <= low < high <= 0.7",
    "every roll-out now finds the free road and a loss of 1": (
        "all(mended_losses['learned', each] == 1 for each in ROLL_OUTS)"
    ),
    "the pupil still never sees a state in which the car is off the line": (
        "min(mended_losses['reference', each] for each in ROLL_OUTS) >= 8"
    ),
}

CLAIMS[6] = {
    "such as a date as the office's name": (
        r"re.search(r'<office>\s*<name>\d{4}-', first_choices(env).to_xml())"
    ),
    "Both greedy teachers stay under 80": (
        "max(score for name, score in scores.items() if 'reads gold' in name) < 80"
    ),
    "DAgger does no better than the one that it imitates": (
        "scores['DAgger, imitating greedy-structure'] <= scores['greedy-structure (reads gold)']"
    ),
    "SARSA beats them all": "scores['SARSA'] > sorted(scores.values())[-2] + 5",
    "more than ten actions tie at the first leaf": "ties[0] > 10 > np.median(ties)",
    "The two totals start level, and the teacher's falls behind.": """
        played[index][0].steps[0].reward == played[index][1].steps[0].reward
        and played[index][0].loss < played[index][1].loss - 0.2""",
    "The best discount now lies between the extremes.": (
        "all(max(each[1:-1]) > each[0] + 5 for each in by_discount.values())"
    ),
    "this short run ends lower again": (
        "all(max(each[1:-1]) > each[-1] + 5 for each in by_discount.values())"
    ),
    "it scores within ten points of the teacher": (
        "abs(evaluate(myopic, dev)['f_structure'] - scores['greedy-structure (reads gold)']) < 10"
    ),
    "Both are at or near 100": "min(teacher_score, pupil_score) > 97",
}

CLAIMS[7] = {
    "With no clutter the task is easy.": "scores['f_structure'][0].min() == 100",
    "With a dozen links or more, almost nothing is learned.": (
        "CLUTTER[3] == 12 and scores['f_structure'][3:].max() < 10"
    ),
    "None of those gets even half way.": "max(tuned.values()) < 50",
    "By chance, that hardly ever happens.": "silent < 10",
    "so the agent fills both with links": "repairs['missing'] < 10",
    "The agent reaches a *perfect* loss, by skipping nearly everything.": """
        not any(map(wrong, outputs, pages.golds))
        and sum(map(len, map(fields, outputs))) < 0.2 * 2 * len(outputs)""",
    "With `parts`, SARSA scores over 95 at every amount of clutter.": "scores['parts'].min() > 95",
    "gives every decision its own signal": "heard == 1000",
    "SARSA solves the task with it.": "my_score > 95",
}

# `compare` counts its seeds from 0, whatever the lesson's is. Its claims are tested on all five.
CLAIMS[8] = {
    "The lower rate is ahead on average": "best == 0.003",
    "the two rows overlap": "max(map(min, spread.values())) < min(map(max, spread.values()))",
    "a random policy reads about 4% of the letters": "3 < found.scores[0]['random'] < 5",
    "where a random policy gets 0 and a perfect output gets 100": """
        all(
            np.isclose(row['scaled'], 100 * (row['mean'] - row['random']) / (100 - row['random']))
            for row in both.scores
        )""",
    "Our bandit starts level with SARSA": (
        "abs((seed_curves(found, 'Bandit') - seed_curves(found, 'sarsa'))[:, 0].mean()) < 3"
    ),
    "and then stalls below 50%": "seed_curves(found, 'Bandit').max() < 50",
    "SARSA keeps climbing": "rising(*seed_curves(found, 'sarsa').mean(axis=0))",
    "ends ahead of it with every seed": (
        "seed_curves(found, 'sarsa')[:, -1].min() > seed_curves(found, 'Bandit')[:, -1].max()"
    ),
    "DAgger is far ahead of both from the first point to the last.": """
        all(
            (seed_curves(found, 'dagger').min(0) > seed_curves(found, other).max(0) + 10).all()
            for other in ('Bandit', 'sarsa')
        )""",
    "That is about 6 passes.": "round(STEPS / sum(map(len, fit.unwrapped.examples.golds))) == 6",
    "SARSA has the higher mean on both tasks.": """
        [row['agent'] for row in both.scores] == ['Bandit', 'sarsa'] * 2
        and all(both.scores[k]['mean'] < both.scores[k + 1]['mean'] for k in (0, 2))""",
}

CLAIMS[9] = {
    "eight readings of *ommanding*": "''.join(golds[0]) == 'ommanding' and len(letters) == 8",
    "The true credit changes from letter to letter.": (
        "np.ptp(credits['true credit'], axis=1).min() > 0.1"
    ),
    "Each estimate has one colour for a whole row": (
        "not np.ptp([credits[name] for name in credits if name in METHODS], axis=2).any()"
    ),
    "REINFORCE has no blue at all": "credits['REINFORCE'].max() <= 0",
    "blue for the better readings and red for the worse ones": """
        all(
            credits[name][returns[0].argmax(), 0] > 0 > credits[name][returns[0].argmin(), 0]
            for name in ('group (RLOO)', 'standardised (GRPO)')
        )""",
    "a wrong letter in a good reading is still praised": (
        "((credits['true credit'] < 0) & (credits['group (RLOO)'] > 0)).any()"
    ),
    "a right letter in a bad reading is blamed": (
        "((credits['true credit'] > 0) & (credits['group (RLOO)'] < 0)).any()"
    ),
    "REINFORCE agrees least. A baseline helps, and a group helps more": (
        "rising(*list(agreement.values())[:3]) and min(agreement, key=agreement.get) == 'REINFORCE'"
    ),
    "even a group's agreement is under 0.5": "max(list(agreement.values())[:4]) < 0.5",
    "Standardising changes the agreement very little.": (
        "abs(agreement['group (RLOO)'] - agreement['standardised (GRPO)']) < 0.04"
    ),
    "with an agreement above 0.9": "agreement['forks'] > 0.9",
    "REINFORCE stays under 30%": "curves['REINFORCE'][2].max() < 30",
    "a baseline does better, and the two group methods are best and about level": """
        rising(*(curves[name][2, -1] for name in ('REINFORCE', 'baseline', 'group (RLOO)')))
        and abs(curves['group (RLOO)'][2, -1] - curves['standardised (GRPO)'][2, -1]) < 3""",
    "They reach about 70%": (
        "all(67 < curves[name][2, -1] < 73 for name in ('group (RLOO)', 'standardised (GRPO)'))"
    ),
    "they end behind the groups": """
        curves['forks'][2, -1] + 3
        < min(curves[name][2, -1] for name in ('group (RLOO)', 'standardised (GRPO)'))""",
    "all its letters, about seven, and an episode of a fork to only one": """
        round(curves['baseline'][1, -1] / curves['baseline'][0, -1]) == 7
        and curves['forks'][1, -1] == curves['forks'][0, -1]""",
    "there the forks are ahead": """
        all(
            (curves['forks'][2] > np.interp(curves['forks'][1], *curve[1:]))[
                curves['forks'][1] >= curve[1, 0]
            ].all()
            for name, curve in curves.items() if name != 'forks'
        )""",
    "`Vine` is ahead of `Rloo` at this budget": "library['vine'] > library['rloo'] + 3",
    "over half of its pairs tie. Larger groups tie less often.": (
        "tied[0][0] > 0.5 and all(pairs > eights for pairs, eights in tied)"
    ),
}

CLAIMS[10] = {
    "a recurrent network with about 40,000": (
        "round(sum(each.numel() for each in reference.parameters()), -3) == 40_000"
    ),
    "The objective goes flat once a good token is 20% likelier, or a bad one 20% less likely.": """
        np.allclose(clipped(ratios, 1).numpy(), np.minimum(ratios.numpy(), 1.2))
        and np.allclose(clipped(ratios, -1).numpy(), -np.maximum(ratios.numpy(), 0.8))""",
    "the policy gains more than five points": "accuracy(verified[-1]) > accuracy(verified[0]) + 5",
    "it prefers the gold word to over 80% of the reference's misreadings": "prefers_gold > 0.8",
    "The reward rises until it is above that of the gold words themselves.": (
        "rising(mean_judge(exploited[0]), mean_judge(dev_golds), mean_judge(exploited[-1]))"
    ),
    "the accuracy falls to under 20%": "accuracy(exploited[-1]) < 20 < 55 < accuracy(exploited[0])",
    "It strings together a few of the judge's favourite pairs of letters, whatever the pictures": (
        "len({pair for answer in exploited[-1] for pair in itertools.pairwise(answer)}) < 15"
    ),
    "A penalty of 0.05 only delays the fall.": """
        accuracy(penalised[0.05][10]) > accuracy(exploited[10]) + 5
        and accuracy(penalised[0.05][-1]) < accuracy(exploited[0]) - 20""",
    "With 0.5 the judge's score still rises a little": (
        "rising(*map(mean_judge, (penalised[0.5][0], penalised[0.5][-1], dev_golds)))"
    ),
    "the accuracy stays within five points of the reference's": (
        "all(abs(accuracy(each) - accuracy(exploited[0])) < 5 for each in penalised[0.5])"
    ),
    "it ends below the accuracy that the verified reward reached": (
        "accuracy(penalised[0.5][-1]) < accuracy(verified[-1]) - 3"
    ),
    "The judge's score and the accuracy now rise together": """
        mean_judge(repaired[-1]) > mean_judge(repaired[0])
        and accuracy(repaired[-1]) > accuracy(repaired[0]) + 5""",
}
