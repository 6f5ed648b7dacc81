"""What the tests change in the lessons: smaller sizes, and mistaken answers."""

# To run in seconds, each lesson has these pieces of its code or its solutions replaced.
SMALL = {
    1: {'split="test"': 'split="dev"', "passes=60": "passes=2", "index = 4800": "index = 0"},
    2: {"PASSES = 20": "PASSES = 1", "(0.0, 0.5, 0.9)": "(0.0,)", "examples, 2)": "examples, 60)"},
    3: {
        "BETAS = (0.0, 0.5, 0.9, 1.0)": "BETAS = (0.0, 1.0)",
        "episodes = 5000": "episodes = 50",
        "passes, seed=": "2, seed=",
        "250, seed=": "2, seed=",
        "40, seed=": "2, seed=",
    },
    4: {
        "60, (SEED, SEED + 1)": "2, (SEED,)",
        'make(order, "test"': 'make(order, "dev"',
        'make("free", "test").': 'make("free", "dev").',
        '10], make("free", "test")\nchosen': '10], make("free", "dev")\nchosen',
    },
    5: {
        "dagger(env, 4,": "dagger(env, 1,",
        "[1, 2, 4, 8, 16, 32, 64]": "[1, 2]",
        "roll_out).learn(road, 40": "roll_out).learn(road, 2",
    },
    6: {
        "PASSES = 120": "PASSES = 1",
        "20, seed=": "1, seed=",
        "range(25)": "range(2)",
        "[0.0, 0.25, 0.5, 0.75, 0.9]": "[0.0, 0.5]",
        "(SEED, SEED + 1)": "(SEED,)",
    },
    7: {
        "100, (SEED, SEED + 1, SEED + 2)": "2, (SEED,)",
        "(0, 3, 6, 12, 30, 60)": "(0, 30)",
        "(0.0, 0.9, 1.0)": "(0.0,)",
        "informative = 1000": "informative = 20",
    },
    8: {
        "20_000, range(SEED, SEED + 10)": "300, range(2)",
        "agents, seeds=5": "agents, seeds=1",
        "seeds=3": "seeds=1",
    },
    9: {"rounds=40": "rounds=2", "rounds=500": "rounds=2", "// 20": "// 2", "50_000": "1000"},
    10: {"rounds=300": "rounds=2", "done % 10": "done % 2"},
}

# Each spoils a solution's answers with a mistake that a student could make.
MISTAKES = {
    "1.1": ["left_to_right=lambda n, k: 2 ** (n + 1) - 1", "any_order=lambda n, k: n**3"],
    "1.2": ["rewards=[0] * 8 + [8]", "rewards=[-1]", "same_best_policy=False"],
    "1.3": ["game=play(test, 1)", "game=(g := play(env), [g.step('a') for _ in range(9)])[0]"],
    "2.1": ["cold=hot", "hot=cold", "cold=(theta, cold)", "why='a'"],
    "2.2": ["target=sarsa_target", "same_at=1"],
    "2.3": ["first_value=0.03", "curve=hot", "why='a'"],
    "3.1": ["true_gradient=lambda k: 1 / k", "mean_estimate=lambda b, n, k: b**n * (k - 1) / k**2"],
    "3.2": ["agent=agent", "agent=Olpomdp(baseline=False)", "why='b'"],
    "3.3": ["agent=no_baseline", "n_letters=27"],
    "4.1": ["agents=agents", "context_gain=context_gain + 1", "free_gain=free_gain + 1"],
    "4.2": ["by_step=by_step[::-1]", "agent=agents['left-to-right', 10]"],
    "4.3": ["fixed_order=lambda n: 26**n", "free_order=lambda n: 26 * n * n"],
    "5.1": ["predicted=0.5", "toll_driver=free_driver", "free_driver=Lols()"],
    "5.2": ["task=Drive()", "still_fails='learned'"],
    "5.3": ["seconds={cell: 1 / time for cell, time in seconds.items()}", "why='b'"],
    "6.1": ["step=2", "reward=-1", "spoiled={'city'}", "episode=None"],
    "6.2": ["agent=sarsa", "choose=lambda c, s: s.argmax()", "choose=lambda c, s: c.argmin()"],
    "6.3": ["pupil=policies['DAgger, imitating greedy-structure']", "teacher_score=76"],
    "7.1": ["right_first=[2 / 3, 0]", "wrong_first=[-1 / 3, 1 / 3]"],
    "7.2": ["loss=missing", "loss=wrong", "loss=lambda *both: missing(*both) + wrong(*both)"],
    "7.3": ["threshold=lambda gain, cost: gain / (gain + cost)"],
    "8.1": ["learner=Explorer()"],
    "8.2": ["learner=Explorer"],
    "8.3": ["overlap=not overlap", "found=both"],
    "9.1": [
        "leave_one_out=group",
        "leave_one_out=lambda r: group(r) * GROUP / (GROUP - 1)",
        "leave_one_out=lambda r: leave_one_out(r).ravel()",
        "multiple=lambda size: (size - 1) / size",
    ],
    "9.2": [
        "tied_share=lambda theta, size: 100 * tied_share(theta, size)",
        "tied_share=lambda theta, size: tied_share(theta, GROUP)",
        "tied_share=lambda theta, size: tied_share(0 * theta, size)",
    ],
    "9.3": [
        "try_every_letter=lambda e, _: (e.fork([0] * 26), e.step(np.arange(26)))[1][1]",
        "try_every_letter=lambda e, theta: try_every_letter(e, -theta)",
        "try_every_letter=lambda e, theta: (e.fork([1] * 26), try_every_letter(e, theta))[1]",
    ],
    "10.1": ["slope=lambda ratio, a: a * (0.8 < ratio < 1.2)", "slope=lambda ratio, a: a"],
    "10.2": [
        "best_policy=lambda chances, rewards, beta: chances * np.exp(rewards / beta)",
        "best_policy=lambda chances, rewards, beta: best_policy(chances, rewards, 1 / beta)",
        "tipping_point=1 / math.log10(5e5)",
    ],
    "10.3": [
        "reward=judge",
        "reward=letters_right",
        "reward=lambda a, g: letters_right(a, g) + judge(a)",
        "reward=lambda a, g: letters_right(a, g) - 0.01 * judge(a)",
    ],
}
