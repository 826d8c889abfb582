"""The most that the reader takes."""

MAX_TEXT = 1_000_000  # characters in one value, about 170,000 words: also the most that spaCy parses
MAX_LINE = 20_000_000  # characters in one line of JSON Lines, CSV or plain text
MAX_WHOLE = 500_000_000  # characters of JSON that is parsed in one piece, and bytes of an unpacked workbook
MAX_DEPTH = 32  # lists and objects within each other
MAX_COLUMNS = 20_000  # more than Excel has
MAX_SHEET_ROWS = 1_048_576  # all that Excel has
MAX_CELLS = 25_000_000  # of a workbook, with the empty ones before a row's last value
HEADER_ROWS = 50  # rows searched for a table's header

TOO_LONG = f"a text has more than {MAX_TEXT:,} characters, which is the limit"
LINE_TOO_LONG = f"the line has more than {MAX_LINE:,} characters, which is the limit"
TOO_WIDE = f"it has more than {MAX_COLUMNS:,} cells, which is the limit"
TOO_DEEP = f"lists and objects are nested more than {MAX_DEPTH} deep, which is the limit"
