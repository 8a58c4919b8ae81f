"""How tight each proved constant is: what a search attains, as a share of it. It prints a Markdown table."""

from typing import Any

import stabgen

N = 100
# A learner, and the real table that it is tried on besides the ball.
CASES: list[tuple[dict[str, Any], str]] = [
    ({"name": "ridge", "lam": 0.1}, "diabetes"),
    ({"name": "ridge", "lam": 1}, "diabetes"),
    ({"name": "huber", "lam": 0.1}, "diabetes"),
    ({"name": "kernel_ridge", "lam": 0.1}, "diabetes"),
    ({"name": "logistic", "lam": 0.1}, "breast_cancer"),
    ({"name": "logistic", "lam": 1}, "breast_cancer"),
    ({"name": "svm", "lam": 0.1}, "breast_cancer"),
    ({"name": "kernel_svm", "lam": 0.1}, "breast_cancer"),
    ({"name": "gradient_descent"}, "breast_cancer"),
    ({"name": "sgd"}, "breast_cancer"),
    ({"name": "subbagging"}, "breast_cancer"),
]


def main() -> None:
    print("| learner | proved γ | share on `ball` | real table | share on it |\n|---|---|---|---|---|")
    for learner, table in CASES:
        ball, real = (stabgen.worst_case(population, learner, n=N) for population in ("ball", table))
        assert ball.proved_gamma
        assert real.proved_gamma
        name = f"`{learner['name']}`" + (f", `lam` {learner['lam']}" if "lam" in learner else "")
        shares = ball.gamma / ball.proved_gamma, real.gamma / real.proved_gamma
        print(
            f"| {name} | {ball.proved_gamma:.3g} | {shares[0]:.2f} | `{table}` | {shares[1]:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
