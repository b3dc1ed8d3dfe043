"""Excel's workbooks from before 2007."""

import io
from collections.abc import Iterator
from typing import Any

from synthcore.contracts import DataError, InputFile

_MOST_CELLS = 50_000_000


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

        content, sizes, cells = file.stream().read(), {}, 0
        try:
            book = xlrd.open_workbook(
                file_contents=content, logfile=io.StringIO(), ragged_rows=True, on_demand=True
            )
            for sheet in book:
                rows = map(sheet.row_types, range(sheet.nrows))
                sizes[sheet.name] = sum(map(any, rows))  # An empty cell's type is 0.
                # A few bytes can place a cell far to the right, so the gaps count too.
                if (cells := cells + sheet.nrows * sheet.ncols) > _MOST_CELLS:
                    break
        except UnicodeDecodeError as error:
            raise DataError(
                "one of its texts cannot be decoded, as when the format has cut an emoji in two. "
                "Save it as .xlsx or CSV."
            ) from error
        except Exception as error:  # xlrd has no error class that covers a damaged file.
            raise DataError(
                f"it is damaged, locked, or not a workbook ({error}). Save it as .xlsx or CSV."
            ) from error
        if cells > _MOST_CELLS:
            raise DataError(
                f"it spans more than the limit of {_MOST_CELLS:,} cells. Save it as CSV."
            )
        for row in book.sheet_by_name(file.choose(sizes, "sheet")).get_rows():
            yield [None if cell.value == "" else value(cell) for cell in row]
