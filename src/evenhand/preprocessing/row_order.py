"""A pseudo-random row order that depends on the rows' values, not on their order in the file."""

import zlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from evenhand.exceptions import quote_value
from evenhand.preprocessing.row_dataset import RowDataset
from evenhand.stats.arrays import FloatArray, IntArray


def shuffle_rows(dataset: RowDataset) -> RowDataset:
    """Shuffle `dataset`, so that any leading slice of it is a random sample."""
    cube = dataset.cell_cube
    cell_columns = {f"group {attribute.name}": attribute.codes for attribute in cube.attributes}
    cell_columns["decision"] = cube.favorable
    if cube.outcome is not None:
        cell_columns["outcome"] = cube.outcome

    row_columns: dict[str, FloatArray | IntArray] = {
        feature.name: feature.values for feature in (*dataset.features, *dataset.controls)
    }
    row_columns |= dataset.numbers
    if dataset.weight_column is not None:
        row_columns[dataset.weight_column.name] = dataset.weight_column.values
    row_columns |= {f"{keyword} decision": sides for keyword, sides in dataset.decisions.items()}

    hashes = _hash_rows(cell_columns)[dataset.cell_indices] + _hash_rows(row_columns)
    permutation = np.random.default_rng(0).permutation(len(dataset))
    return dataset.select_rows(np.argsort(hashes)[permutation])


def drop_repeated_people(dataset: RowDataset) -> RowDataset:
    """Keep the first row of each person.

    A person in both the training and the holdout rows would confirm any pattern about themselves.
    """
    if dataset.person_codes is None or dataset.repeated_people is None:
        return dataset
    first_indices = np.sort(np.unique(dataset.person_codes, return_index=True)[1])
    note = (
        f"By {quote_value(dataset.repeated_people.column)}, the {len(dataset):,} rows are "
        f"{len(first_indices):,} people. Gaps count rows and allow for the repeats, as the audit "
        "does. The other checks take one row of each person, at random."
    )
    return replace(dataset.select_rows(first_indices), notes=[*dataset.notes, note])


def _hash_rows(columns: Mapping[str, FloatArray | IntArray]) -> IntArray:
    """Hash each row, whatever the order of `columns`. Integer overflow is intended."""
    hashes: IntArray = np.zeros(1, np.intp)
    for name, values in columns.items():
        # float32 hides the last-digit differences between file formats.
        rounded = np.clip(values, -1e38, 1e38).astype(np.float32)
        bits = np.nan_to_num(rounded, nan=-0.25).view(np.int32).astype(np.intp)
        mixed = (bits + zlib.crc32(name.casefold().encode())) * 0x2545F4914F6CDD1D
        hashes = hashes + (mixed ^ (mixed >> 29)) * 0x27D4EB2F165667C5
    return hashes
