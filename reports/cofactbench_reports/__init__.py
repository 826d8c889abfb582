"""Statistics, tables, figures and pages from a tidy frame of scores: dataset, system, id, metric, value."""

from cofactbench_reports.errors import ReportError, SignatureError
from cofactbench_reports.formats import FORMATS, render
from cofactbench_reports.info import MetricInfo, SystemInfo
from cofactbench_reports.results import results_table
from cofactbench_reports.summary import summarize
from cofactbench_reports.table import Cell, Column, Row, Table, frame_table

__all__ = [
    "FORMATS",
    "Cell",
    "Column",
    "MetricInfo",
    "ReportError",
    "Row",
    "SignatureError",
    "SystemInfo",
    "Table",
    "frame_table",
    "render",
    "results_table",
    "summarize",
]
