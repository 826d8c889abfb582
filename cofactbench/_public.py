"""The public API. Type checkers import this list; at run time `cofactbench` imports each name on first use."""

from cofactbench.context import Context as Context
from cofactbench.data import Dataset as Dataset
from cofactbench.data import Output as Output
from cofactbench.data import ReadOptions as ReadOptions
from cofactbench.data import Record as Record
from cofactbench.data import read_examples as read_examples
from cofactbench.data import read_outputs as read_outputs
from cofactbench.data import read_records as read_records
from cofactbench.data import write_atomic as write_atomic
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
