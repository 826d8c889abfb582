"""Studies: a TOML file of systems, variants, tables and figures, run as one command."""

from cofactbench.studies.running import IncompleteStudyError, planned_study, study

__all__ = ["IncompleteStudyError", "planned_study", "study"]
