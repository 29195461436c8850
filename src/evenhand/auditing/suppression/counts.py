"""The counts that a record publishes, from which a reader could derive others."""

import numpy as np

from evenhand.auditing.schema import AuditRecord, ClassResult

type GroupLabels = tuple[str, ...]


class PublishedCounts:
    """Each non-empty group's counts by layer: favourable and not or, with `classes`, each class.

    `layer_counts` and `references` have an entry per table, and `totals` one per layer.
    """

    def __init__(self, record: AuditRecord, classes: list[ClassResult]) -> None:
        self.tables = classes[0].tables if classes else record.tables
        self.layer_counts: list[dict[GroupLabels, list[int]]] = []
        self.references: list[set[GroupLabels]] = []
        for table_index, table in enumerate(self.tables):
            layers = [decision_class.tables[table_index] for decision_class in classes] or [table]
            counts_by_group = {}
            for results in zip(*([*layer.groups, *layer.outside] for layer in layers), strict=True):
                group = results[0]
                counts = [result.favorable for result in results]
                if not classes:
                    counts.append(group.n - group.favorable)
                if group.n:
                    counts_by_group[tuple(group.group)] = counts
            self.layer_counts.append(counts_by_group)
            published_tables = layers + record.tables[table_index : table_index + 1]
            self.references.append({tuple(layer.reference or ()) for layer in published_tables})
        decided_count = record.people
        if self.tables:  # People still pending in a funnel are in no table.
            known_count = sum(map(sum, self.layer_counts[0].values()))
            decided_count = known_count + (self.tables[0].unknown or 0)
        favorable_count = record.favorable or 0
        class_sizes = [decision_class.n for decision_class in classes]
        self.totals = np.array(class_sizes or [favorable_count, decided_count - favorable_count])

    def find_attribute_table(self, attribute: str) -> int:
        """Return the index of the table of `attribute` alone."""
        return [table.attributes for table in self.tables].index([attribute])

    def find_tables(self, attribute_count: int) -> list[int]:
        """Return the indices of the tables that cross `attribute_count` attributes."""
        tables = enumerate(self.tables)
        return [index for index, table in tables if len(table.attributes) == attribute_count]
