"""Cases to look at by hand. Chosen by chance, so that they test the labellers and not only the doubts."""

from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Fire
from ops_console.store.record import Record

_NOT_REVIEWED = """
    SELECT kind, id FROM rows AS target
    WHERE kind IN ('incident', 'fire') AND NOT EXISTS (
        SELECT 1 FROM rows WHERE kind = 'label' AND id = target.id AND json_extract(data, '$.rank') = 'manual'
    )
    ORDER BY random() LIMIT ?
"""


def sample_for_review(record: Record, size: int) -> list[Incident | Fire]:
    """Incidents and fires that nobody has labelled by hand."""
    chosen = record.connection.execute(_NOT_REVIEWED, (size,)).fetchall()
    return [
        record.find(Fire, row_id) if table == Fire.table else record.find(Incident, row_id)
        for table, row_id in chosen
    ]
