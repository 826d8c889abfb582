"""Corpora, outputs and other tables, from every supported file format. Importing this loads no heavy library."""

from cofactbench.data.builtin import Dataset
from cofactbench.data.examples import read_examples, subset, text_key, without_overlap
from cofactbench.data.outputs import OUTPUT_FIELDS, Output, join_outputs, read_outputs
from cofactbench.data.reader import ReadOptions, Record, read_records
from cofactbench.data.splits import has_split, load_split, split_files
from cofactbench.data.writing import write_atomic

__all__ = [
    "OUTPUT_FIELDS",
    "Dataset",
    "Output",
    "ReadOptions",
    "Record",
    "has_split",
    "join_outputs",
    "load_split",
    "read_examples",
    "read_outputs",
    "read_records",
    "split_files",
    "subset",
    "text_key",
    "without_overlap",
    "write_atomic",
]
