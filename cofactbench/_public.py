"""The public API. Type checkers import this list; at run time `cofactbench` imports each name on first use."""

from cofactbench.context import Context as Context
from cofactbench.errors import CofactError as CofactError
from cofactbench.hub import fetch as fetch
from cofactbench.metrics import Metric as Metric
from cofactbench.metrics import Scores as Scores
from cofactbench.parsing import PARSER as PARSER
from cofactbench.records import NOTHING_TO_CHECK as NOTHING_TO_CHECK
from cofactbench.records import SOURCE_CUT as SOURCE_CUT
from cofactbench.records import Example as Example
from cofactbench.records import Label as Label
from cofactbench.records import Sample as Sample
from cofactbench.records import Score as Score
from cofactbench.records import Summary as Summary
from cofactbench.settings import ModelName as ModelName
from cofactbench.settings import OptionalModelName as OptionalModelName
from cofactbench.settings import Settings as Settings
from cofactbench.store import Store as Store
from cofactbench.store import digest as digest
