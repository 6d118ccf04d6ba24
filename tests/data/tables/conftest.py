import pandas as pd
import pytest

from etabli.data.tables.ingestion import ingest_table
from etabli.settings.sections import Data, Split


@pytest.fixture
def read(tmp_path):
    def read(content, name="file.csv", **data):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return ingest_table([path], None, Data(path="data/raw/x", **data), Split(), None)

    return read


@pytest.fixture
def column(read):
    """The type, the values and the notes that these cells get."""

    def column(cells, name="a", **data):
        text = pd.DataFrame({name: cells, "b": "x"}).to_csv(index=False)
        dataset = read(text, header=True, **data)
        own = dataset.rows[name]
        values = own.astype(object).where(own.notna(), None).tolist()
        return dataset.schema.columns[name].type, values, " ".join(dataset.source.notes)

    return column
