"""The tokens that mean null, undisclosed, residual or total.

A `key` is a label normalised by `labels.get_label_key`.
"""

import re
import unicodedata
from collections.abc import Container

_SPREADSHEET_ERRORS = (
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
    *("#error!", "#field!", "#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#nom?", "#n/d"),
    *("#¡valor!", "#¡ref!", "#valor!", "#valore!", "#rif!", "#n/b", "#waarde!", "#verw!"),
    *("#busy!", "#blocked!", "#connect!", "#getting_data", "#python!", "#nul!", "#überlauf!"),
    *("#¿nombre?", "#nombre!", "#¡div/0!", "#naam?", "#deel/0!", "#nome?"),
)

NULL_LABELS = frozenset(
    {
        *("", "-", "--", "–", "—", ".", "?", "\\n", "(blank)"),
        *("(empty)", "(leer)", "(vide)", "(en blanco)", "(vuoto)", "(leeg)", "(vazio)"),
        *("na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "(null)"),
        *_SPREADSHEET_ERRORS,
    }
)
"""The keys that are null in any column."""

# As labels these can be real categories, such as the religion "None".
_NULL_NUMBERS = {label.replace(" ", "") for label in NULL_LABELS} | {
    *("none", "nil", "missing", "$-"),
    *("inf", "-inf", "+inf", "infinity", "-infinity", "+infinity", "∞", "-∞"),
}

# These are matched without accents or punctuation.
_UNKNOWN_WORD = (
    r"unknown|unk|undisclosed|unspecified|unreported|unanswered|unstated|undeclared|unrecorded"
    r"|unavailable|undetermined|unidentified|missing|blank|refused|refusal|withheld|declined?"
    r"|unspec|undefined|unassigned|uncoded|redacted|suppressed|pnts|asked but unknown"
    r"|unbekannt|ungeklart|inconnue?s?|indeterminee?|refus|desconocid[oa]s?|sconosciut[oa]"
    r"|ignot[oa]|desconhecid[oa]|ignorad[oa]|onbekend|okand|okant|ukendt|ukjent|uoplyst|uoppgitt"
    r"|tuntematon|nieznan[aey]|nieustalon[aey]|neznam[aey]|nezjisteno|neuvedeno|necunoscuta?"
    r"|nedeclarata?|ismeretlen|αγνωστ\w+|неизвестно|невідомо"
)
_UNKNOWN_PHRASE = (
    r"not (?:yet )?(?:disclosed?|specified|stated|provided|reported|given|known|available|declared"
    r"|recorded|set|coded"
    r"|answered|collected|applicable|indicated|obtained|asked|captured|supplied|entered|selected"
    r"|ascertained|determined|(?:self )?identified|(?:to )?(?:say|answer))"
    r"|no (?:answer|response|reply|data|information|info|selection|entry|record|co ?applicant)"
    r"|non ?(?:response|specified|disclos\w+)"
    r"|(?:none|no (?:race|ethnicity|sex|gender)) (?:given|specified|stated|provided|selected)"
    r"|(?:declin|refus)\w* to|(?:prefers?|preferred|choose|chooses|chose|elected|rather) not"
    r"|(?:do not|don't|dont|does not|doesn't|did not|didn't) (?:wish|want|care|know|answer|disclose"
    r"|say|respond|report|specify|provide|self ?identify|identify$)|wish not|opt(?:ed)? out"
    r"|(?:unable|unwilling) to (?:obtain|determine|answer|say|disclose|collect|provide)"
    r"|(?:keine|ohne) (?:angaben?|antwort)|nicht (?:angegeben|bekannt|erfasst|angeben|sagen)|^k a$"
    r"|non (?:renseigne|precise|declare|communique|specifie|indique|connu)e?s?|sans reponse"
    r"|ne (?:sait|souhaite|se prononce) pas|prefere ne pas|pas de reponse"
    r"|no (?:consta|contesta|sabe|responde|disponible|(?:especific|declar|inform|indic)ad[oa])"
    r"|sin (?:datos?|especificar|informacion|respuesta)|prefiero no|^ns nc$"
    r"|non (?:(?:specificat|dichiarat|indicat|not)[oa]|disponibile|risponde)|preferisco non"
    r"|nessuna risposta|nao (?:(?:inform|declar|especific)ad[oa]|sabe|respondeu)|prefiro nao"
    r"|sem (?:informacao|declaracao|resposta)|niet (?:opgegeven|ingevuld|bekend|vermeld|zeggen)"
    r"|geen (?:antwoord|opgave)|liever niet|ej (?:angivet|angett|uppgivet)|uppgift saknas"
    r"|vill (?:inte|ej)|ikke (?:oplyst|oppgitt|angivet)|ønsker ikke|ei tietoa|en halua"
    r"|brak (?:danych|odpowiedzi|informacji)|nie podano|odmowa|не указан\w*"
)
_ATTRIBUTE_WORD = (
    r"(?:race|ethnicity|ethnic|group|origin|sex|gender|age|status|religion|disability|veteran"
    r"|nationality|patient|pt|applicant|candidate|client|information|data|value|answer|response"
    r"|other|or|and|is|was|i|by|n a|na|null|none)"
)
_UNDISCLOSED_LABEL = re.compile(
    rf"\b(?:{_UNKNOWN_PHRASE})\b"
    rf"|^(?:\d+ )?(?:{_ATTRIBUTE_WORD} )*(?:{_UNKNOWN_WORD})"
    rf"(?: (?:{_ATTRIBUTE_WORD}|{_UNKNOWN_WORD}))*$"
)
# "Asian - not specified" has a known group, and lacks only its subgroup.
_NAMED_GROUP = re.compile(
    r"^(?:\w{1,2} )?(?:white|black|asian|african|mixed|indian|pacific|native|arab|male|female"
    r"|two or more|american indian|yes|(?:disabled|(?:i am a )?protected veteran)(?! status)"
    r"|christian|muslim|(?:hispanic|latino)(?! (?:or latino )?(?:origin|ethnicity|status)))\b"
)
_TRAILING_REMARK = re.compile(r"(?<=\S) \([^()]*\)$")
_RESIDUAL_LABEL = re.compile(
    r"(?:(?:all|any|some) )?(?:others?|another)"
    r"(?: (?:races?|ethnic|ethnicity|ethnicities|groups?|backgrounds?|gender|identity|religions?"
    r"|alone|or|and|mixed|multiple|multiracial|please|specify|not|non|hispanic|latino|listed))*"
    r"|(?:mixed|multiple|multiracial) (?:or |and )?other|none of (?:the above|these)|not listed"
    r"|misc(?:ellaneous)?|something else|(?:prefer to )?self described?|free form text only"
    r"|sonstiges?|anderes?|autres?|otr[oa]s?|altr[oaie]|outr[oa]s?|overige?|anders|ovrigt?|annat"
    r"|andet|annet|muu|inn[ae]"
)

# Every total pattern is built from these four, in syntax that both `re` and polars accept.
_QUALIFIER = r"(?:(?:grand|sub|overall)[ _-]?)?"
_TOTAL = (
    rf"{_QUALIFIER}(?:totals?|totaal|total[eit]|totales|totaux|(?:ins)?gesamt|ogółem|yhteensä"
    r"|(?:gesamt|zwischen)?summe|(?:gesamt|teil)ergebnis|total g[eé]n[eé]ral|eindtotaal)"
)
# "Sum" and "All" can be names or groups, so they need a count table or blank cells as evidence.
_SUM = rf"{_QUALIFIER}sum"
_ALL = (
    r"(?:all(?:[ _](?:applicants|candidates|employees|staff|people|persons|groups|races|ages"
    r"|sexes|genders|ethnicities|ethnic groups))?|overall|both[ _](?:sexes|genders)|zusammen"
    r"|alle|ensemble|tous|todos|ambos sexos|razem)"
)

COUNT_TOTAL_CELL_PATTERN = rf"(?i)^\W*(?:(?:.*[\s_])?(?:{_TOTAL}|{_SUM})|{_ALL})\W*$"
"""A cell that marks a total row in a count table: "Total", "Boston Total", "All"."""

BLANK_TOTAL_CELL_PATTERN = r"(?i)^(?:null|\(null\)|\\N|nan|<na>|[\s\-–—]*)$"
"""How exports write the null that SQL's ROLLUP leaves in a total row."""

AMBIGUOUS_TOTAL_CELL_PATTERN = rf"(?i)^(?:both|na|n/a)$|^all\b|\b{_TOTAL}\b"
"""A cell that, like a blank, marks a total row in a count table only if the counts add up."""

SUMMARY_CELL_PATTERN = (
    rf"(?i)\b{_TOTAL}\b|^\W*(?:{_SUM}(?: of .*|[\W\d]*)|(?:{_ALL}|average|mean|median|count)\W*)$"
)
"""A cell that marks a total row if required cells are blank: also "Total: 120", "Average"."""

_TOTAL_LABEL = re.compile(rf"{_TOTAL}:?(?: \(?all\b.*)?")
_COUNT_TOTAL_LABEL = re.compile(rf"\(?{_ALL}\)?|{_SUM}")
_TOTAL_AFFIX = re.compile(rf"^{_TOTAL}[ _]|[ _]{_TOTAL}$")
_TOTAL_WORD = re.compile(rf"\b{_TOTAL}\b")
_WHITESPACE = re.compile(r"[\s\u200b\ufeff]+")


def fold_text(text: object) -> str:
    """Normalise `text` for comparison: NFKC, case-folded and without whitespace."""
    return _WHITESPACE.sub("", unicodedata.normalize("NFKC", str(text)).casefold())


def is_null_number(text: str) -> bool:
    """Whether raw `text` means null in a column of numbers or dates."""
    return fold_text(text) in _NULL_NUMBERS


def is_unknown_label(key: str) -> bool:
    """Whether `key` is null or says that a protected attribute was not disclosed."""
    if key in NULL_LABELS:
        return True
    words = _extract_words(_TRAILING_REMARK.sub("", key))
    return _UNDISCLOSED_LABEL.search(words) is not None and not _NAMED_GROUP.match(words)


def is_residual_label(key: str) -> bool:
    """Whether `key` collects the people whom no other label describes, as "Other" does."""
    return _RESIDUAL_LABEL.fullmatch(_extract_words(_TRAILING_REMARK.sub("", key))) is not None


def _extract_words(key: str) -> str:
    """Remove accents, and replace punctuation with single spaces."""
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", key))
    return " ".join(re.findall(r"(?:[^\W_]|')+", letters))


def is_total_label(key: str, label_keys: Container[str], *, is_count_table: bool) -> bool:
    """Whether `key` labels a row that sums other rows.

    "White Total" is a subtotal only if "white" is among `label_keys`, the keys of its column.
    """
    if _TOTAL_LABEL.fullmatch(key) or (is_count_table and _COUNT_TOTAL_LABEL.fullmatch(key)):
        return True
    summed_key = _TOTAL_AFFIX.sub("", key)
    return summed_key != key and summed_key in label_keys


def has_total_word(key: str) -> bool:
    """Whether `key` contains a word for a total, as the department "Total Rewards" does."""
    return _TOTAL_WORD.search(key.replace("_", " ")) is not None
