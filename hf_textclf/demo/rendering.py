"""The page's HTML, from the macros of parts.html.jinja, which escape every text and label."""

from typing import Any

from jinja2 import Environment, PackageLoader

from ..runtime.explaining import cut_at_spans
from ..spec import score_tables
from ..spec.language import translated

_environment = Environment(
    loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_environment.globals |= {"say": translated, "cut_at_spans": cut_at_spans, "score_tables": score_tables}
_environment.filters |= {"percent": "{:.0%}".format, "number": "{:,}".format}
parts: Any = _environment.get_template("parts.html.jinja").module
