"""Print the table of docs/stability.md: the share of each proved gamma that a search attains."""

from typing import Any

import stabgen

N, CANDIDATES = 100, 2000
# A learner, and the real table that it is tried on besides the ball.
CASES: list[tuple[dict[str, Any], str]] = [
    ({"name": "ridge", "lam": 0.1}, "diabetes"),
    ({"name": "ridge", "lam": 1}, "diabetes"),
    ({"name": "kernel_ridge", "lam": 0.1}, "diabetes"),
    ({"name": "huber", "lam": 0.1}, "diabetes"),
    ({"name": "logistic", "lam": 0.1}, "breast_cancer"),
    ({"name": "logistic", "lam": 1}, "breast_cancer"),
    ({"name": "svm", "lam": 0.1}, "breast_cancer"),
    ({"name": "kernel_svm", "lam": 0.1}, "breast_cancer"),
    ({"name": "gradient_descent"}, "breast_cancer"),
    ({"name": "sgd"}, "breast_cancer"),
]


def main() -> None:
    print("| learner | search on `ball` | table | search on it | random datasets |\n|---|---|---|---|---|")
    for learner, table in CASES:
        ball, real = (
            stabgen.worst_case(each, learner, n=N, candidates=CANDIDATES) for each in ("ball", table)
        )
        cell = stabgen.simulate(table, learner, n=N, trials=CANDIDATES, m=1, measure="stability")
        name = ", ".join(
            f"`{value}`" if key == "name" else f"{key} {value}" for key, value in learner.items()
        )
        print(
            f"| {name} | {ball.gamma / ball.info.gamma:.2f} | `{table}` | {real.gamma / real.info.gamma:.2f} "
            f"| {cell.summary['observed_gamma'] / cell.gamma:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
