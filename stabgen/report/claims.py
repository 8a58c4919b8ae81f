"""What the claims and the verdicts are called where people read them."""

from typing import NamedTuple

VERDICTS = ("holds", "undecided", "vacuous", "violated")
KNOWN_FALSE = ("selected_risk_as_printed", "selected_gap_as_printed")


class Wording(NamedTuple):
    """A claim's short ``label``, its statement, and the number of the paper's formula in ASCII."""

    label: str
    statement: str
    formula: str = ""

    @property
    def legend(self) -> str:
        return f"bound {self.label}" if self.label.startswith("(") else f"{self.label} bound"


WORDING = {
    "paper_second_moment": Wording("(1)", "E Δ² ≤ 64γ² + 2/n", "(1)"),
    "sharp_second_moment": Wording("sharper (1)", "E Δ² ≤ (2γ + √(1/(4n) + (1 − 1/n)γ²))²"),
    "paper_tail": Wording("(2)", "P[Δ ≥ 8√(s ln(8/δ))] ≤ δ", "(2)"),
    "tightest_tail": Wording("tightest tail", "P[Δ > tightest(n, γ, δ)] ≤ δ"),
    "selected_risk_upper": Wording("(4′) upper", "Y − exp(ε) X ≤ 2γ", "(4')"),
    "selected_risk_lower": Wording("(4′) lower", "exp(−ε) X − Y ≤ 2γ", "(4')"),
    "selected_gap": Wording("(5′)", "|Y − X| ≤ tanh(ε/2) + 2γ", "(5')"),
    "selected_risk_as_printed": Wording("(4) as printed", "Y − exp(ε) X ≤ γ", "(4)"),
    "selected_gap_as_printed": Wording("(5) as printed", "|Y − X| ≤ exp(ε) − 1 + γ", "(5)"),
    "selector_utility": Wording("utility", "E[best score − pick’s score] ≤ 2s ln(m + 1)/ε"),
    "expected_maximum": Wording("maximum", "E[best score] ≤ exp(ε) − 1 + 2γ + 2s ln(m + 1)/ε"),
}


def wording(claim: str) -> Wording:
    """A claim that has no entry goes by its name."""
    return WORDING.get(claim, Wording(claim, ""))
