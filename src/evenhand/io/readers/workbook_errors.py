"""Rewrites the error values that Excel added after 2007, which fastexcel cannot parse."""

import io
import re
import zipfile

_NEW_ERROR_VALUE = re.compile(
    rb"(?<=v>)#(?:SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|PYTHON|EXTERNAL|TIMEOUT)!(?=</)"
    rb"|(?<=v>)#GETTING_DATA(?=</)"
)


def replace_new_errors(content: bytes) -> bytes:
    """Return the workbook `content` with #N/A in place of #SPILL! and the like."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(output, "w") as target:
        for name in source.namelist():
            target.writestr(name, _NEW_ERROR_VALUE.sub(b"#N/A", source.read(name)))
    return output.getvalue()
