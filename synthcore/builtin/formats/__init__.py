"""Readers for other tools' files. They use the public contracts alone, as any plugin's would."""

from synthcore.builtin.formats.folders import ClassFolders, ParquetFolder
from synthcore.builtin.formats.label_studio import LabelStudio, LabelStudioTable
from synthcore.builtin.formats.labelling import Doccano, Prodigy, SpacyCats
from synthcore.builtin.formats.lines import Arff, FastText, Trec
from synthcore.builtin.formats.xls import Xls

# The last is asked first. Those that look at lines spare the others from parsing a table.
READERS: dict[str, type] = {
    "class-folders": ClassFolders,
    "parquet-folder": ParquetFolder,
    "spacy": SpacyCats,
    "doccano": Doccano,
    "prodigy": Prodigy,
    "label-studio-csv": LabelStudioTable,
    "label-studio": LabelStudio,
    "trec": Trec,
    "fasttext": FastText,
    "arff": Arff,
    "xls": Xls,
}
