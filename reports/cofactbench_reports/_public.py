"""The public names."""

from cofactbench_reports.cases import case_study
from cofactbench_reports.comparison import comparison_table, differences_table, largest_differences
from cofactbench_reports.document import compile_document, write_document
from cofactbench_reports.errors import ReportError, SignatureError
from cofactbench_reports.figures import Figure, extractiveness_figure, sweep_figure
from cofactbench_reports.formats import FORMATS, render, render_all
from cofactbench_reports.human import Pack, pair_key, rating_pack, read_key, read_systems
from cofactbench_reports.info import MetricInfo, SystemInfo
from cofactbench_reports.layout import results_table
from cofactbench_reports.names import file_stem
from cofactbench_reports.preferences import human_table, model_judged_table
from cofactbench_reports.ratings import outside_ratings, read_ratings
from cofactbench_reports.report import html_report
from cofactbench_reports.reported import reported_figures
from cofactbench_reports.series import signature_clash
from cofactbench_reports.summary import summarize
from cofactbench_reports.table import Cell, Column, Row, Table, frame_table, sentences

__all__ = [
    "FORMATS",
    "Cell",
    "Column",
    "Figure",
    "MetricInfo",
    "Pack",
    "ReportError",
    "Row",
    "SignatureError",
    "SystemInfo",
    "Table",
    "case_study",
    "comparison_table",
    "compile_document",
    "differences_table",
    "extractiveness_figure",
    "file_stem",
    "frame_table",
    "html_report",
    "human_table",
    "largest_differences",
    "model_judged_table",
    "outside_ratings",
    "pair_key",
    "rating_pack",
    "read_key",
    "read_ratings",
    "read_systems",
    "render",
    "render_all",
    "reported_figures",
    "results_table",
    "sentences",
    "signature_clash",
    "summarize",
    "sweep_figure",
    "write_document",
]
