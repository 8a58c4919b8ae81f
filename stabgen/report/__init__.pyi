# The public names, for type checkers and for lazy_loader, which needs relative imports.
from .audit_figure import plot_change_tail as plot_change_tail
from .bound_figures import plot_bounds_against_n as plot_bounds_against_n
from .bound_figures import plot_tightness as plot_tightness
from .bound_figures import plot_winners as plot_winners
from .curve_figure import plot_curve as plot_curve
from .gap_figures import plot_gap_histogram as plot_gap_histogram
from .gap_figures import plot_gap_tail as plot_gap_tail
from .looseness_figure import plot_looseness as plot_looseness
from .names import Tex as Tex
from .refutation_figure import plot_refutation as plot_refutation
from .saving import save_figure as save_figure
from .steps_figure import plot_looseness_steps as plot_looseness_steps
from .sweep_figures import plot_pick_gap as plot_pick_gap
from .sweep_figures import plot_pick_risk as plot_pick_risk
from .sweep_figures import plot_quantile as plot_quantile
from .sweep_figures import plot_second_moment as plot_second_moment
from .tail_figure import plot_deep_tail as plot_deep_tail
