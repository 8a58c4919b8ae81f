# The public names, for type checkers and for lazy_loader, which needs relative imports.
from . import bounds as bounds
from . import estimators as estimators
from . import ontology as ontology
from . import privacy as privacy
from . import report as report
from .assessment.auditing import audit as audit
from .assessment.auditing.result import Audit as Audit
from .assessment.certification import certify as certify
from .assessment.certification.model import TableModel as TableModel
from .assessment.certification.model import load_model as load_model
from .assessment.certification.result import TableCertificate as TableCertificate
from .assessment.selection import select as select
from .assessment.selection.result import Selection as Selection
from .core.learner import Learner as Learner
from .core.loss import Loss as Loss
from .core.population import Population as Population
from .core.risks import Risks as Risks
from .data.populations import FinitePopulation as FinitePopulation
from .data.sampled import SampledPopulation as SampledPopulation
from .data.tables.notices import TableNotice as TableNotice
from .data.tables.reading import read_table as read_table
from .guarantees import Certificate as Certificate
from .guarantees import Stability as Stability
from .refutation.result import Refutation as Refutation
from .running import CellsFailedError as CellsFailedError
from .running import run as run
from .simulation.attaining import WorstCase as WorstCase
from .simulation.attaining import worst_case as worst_case
from .simulation.cell import Cell as Cell
from .simulation.claims import Claim as Claim
from .simulation.conjectures import refute as refute
from .simulation.registry import make_learner as make_learner
from .simulation.simulating import simulate as simulate
from .sweep.loading import load as load
from .sweep.results import Run as Run

__version__: str
