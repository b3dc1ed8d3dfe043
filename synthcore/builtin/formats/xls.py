"""Excel's workbooks from before 2007."""

import io
from collections.abc import Iterator
from typing import Any

from synthcore.contracts import DataError, InputFile


class Xls:
    """One sheet, through xlrd. The format holds 65,536 rows, and is read into memory."""

    title = "an .xls workbook"

    def recognises(self, file: InputFile) -> bool:
        return not file.first_lines and file.stream().read(4) == b"\xd0\xcf\x11\xe0"

    def read(self, file: InputFile) -> Iterator[list[Any]]:
        import xlrd

        def value(cell: Any) -> Any:
            if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_000_000:
                return xlrd.xldate_as_datetime(cell.value, book.datemode)
            if cell.ctype == xlrd.XL_CELL_NUMBER and cell.value.is_integer():
                return int(cell.value)
            if cell.ctype == xlrd.XL_CELL_ERROR:
                return xlrd.error_text_from_code.get(cell.value)
            return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

        content = file.stream().read()
        try:
            book = xlrd.open_workbook(
                file_contents=content, logfile=io.StringIO(), ragged_rows=True
            )
        except Exception as error:  # xlrd has no error class that covers a damaged file.
            raise DataError(
                f"it is damaged, locked, or not a workbook ({error}). Save it as .xlsx or CSV."
            ) from error
        sizes = {
            sheet.name: sum(any(c.value != "" for c in row) for row in sheet.get_rows())
            for sheet in book.sheets()
        }
        for row in book.sheet_by_name(file.choose(sizes, "sheet")).get_rows():
            yield [None if cell.value == "" else value(cell) for cell in row]
