"""What the name of a column says of its part in the table."""

from __future__ import annotations

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Name:
    """A pattern for the last words of a name, however they are joined: TagName, tag_name, Tag name."""

    pattern: str

    def __call__(self, name: str) -> bool:
        return bool(re.search(rf"(^| )({self.pattern})$", words_of(name)))


def words_of(name: str) -> str:
    """In lower case, without a unit in brackets or the number that tells repeated names apart."""
    name = re.sub(r"(?<=.)[(\[].*[)\]]|[._]\d+$", "", name)
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def _named(things: str) -> Name:
    return Name(rf"({things})( ?(name|label|path|id|code|cd|no|nr|number|key|index))?")


# Each value of such a column is a series with a clock of its own.
is_tag = _named(
    "tag|point|datapoint|signal|variable|var|param|parameter|parm|metric|measure|measurement|field|entity"
    "|statistic|channel|register|series|sensor|analyte|pollutant|characteristic|attribute|property|topic"
    "|determinand|compound|chemical|constituent|substance|indicator"
    "|node|device|logger|^name|^key|^path|messstelle|messpunkt|datenpunkt"
)
# One of these may have several measurements, of which the value is only one.
is_device = _named("sensor|node|device|logger|channel|point|series|^name|^key|^path|messstelle|messpunkt")
is_bare_name = Name("^name|^key|^path")  # it may as well be a person's
# Rows may also go through these in turn, so it takes shared stamps to show that they run side by side.
is_asset = _named(
    "asset|turbine|wtg|inverter|meter|station|site|location|plant|machine|equipment|unit|line|pump|well|host"
    "|cpu|gpu|disk|interface|room|zone|building|reactor|compressor|engine|source|item|^id"
)
is_batch = _named("batch|run|lot|cycle|trial|experiment|test|charge|heat|wafer|campaign|episode|replicate")
# These say something of a row, and never make a series of their own.
is_remark = _named(
    "shift|crew|operator|class|label|target|grade|product|recipe|mode|phase|fault|alarm|event|result|outcome"
    "|comment|comments|note|notes|remark|remarks|split|fold"
    "|team|period|session|sample|specimen|subject|patient|schicht|turno|équipe|ploeg"
)
is_sample = _named("sample|specimen|spectrum|probe|échantillon|muestra|lab|aliquot")
# Beside a column of values, these say what a laboratory measured.
is_test = _named("test|analysis|assay|component|element|feature|gene")
is_amount = Name("concentration|conc|amount|actual|absorbance|reflectance|intensity")
is_about_a_reading = Name(
    r"r?sd|std|uncertainty|error|deviation|limit|lo[dq]|mdl"
    r"|nominal|target|tol(erance)?|[lu]sl|dilution( factor)?"
)
is_axis = Name("wavelengths?|wave ?numbers?|wellenlänge|wellenzahl|lambda|^nm|raman shift|m z|mz")
is_value = Name(
    r"(int|float|double|real|num|numeric|v)?value|val|reading|^result( measure)?|^measurement|^state"
    r"|^data|^pv|(mess)?wert|valeur|valor|valore|waarde"
)
is_unit_column = Name(
    r"units?( name| label| code| abbreviation| symbol| of measure(ment)?)?"
    r"|uom|engunits|eu|einheit|eenheid|unité|unidad"
)
is_quality = Name(
    r"\w*(quality|qualität|qualité|status|integrity|validity)( (code|detail|flag|string))?"
    r"|qual|qualifiers?|flags?|qc|(is ?)?(good|valid|bad|invalid|questionable)"
)
says_bad = Name(r"(is ?)?(bad|invalid|questionable)")
is_id = Name(r"\w*id")
# Beside a column of values, these count time. Elsewhere they may be measurements.
is_time_beside_values = Name("^ts|^clock|^year|^step")
_time_word = Name("^(ts|clock|unix|utc|secs?|millis|micros|(dec |decimal )?year)")
is_numbered = Name(r"\w*(id|code|cd|no|nr|number|index)")
is_start_or_end = Name(r".*\b(start|begin|end|stop|from|to|in|out|min|max|due)\b.*")


def may_count_time(name: str) -> bool:
    """It does if its numbers rise steadily. A capital T is a temperature."""
    return name == "t" or _time_word(name)


def counts_from_a_start(name: str) -> bool:
    """Whether a time's name gives it a unit under a day, so that it holds no spreadsheet's dates."""
    return bool(re.search(r"elapsed|millis|(^|[\W_])([mµu]?s(ec(onds)?)?|min|h)\W?$", name, re.IGNORECASE))
