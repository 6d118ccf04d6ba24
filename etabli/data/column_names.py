"""Hints from a column's name about what it holds. The values must confirm any such hint."""

import re
import unicodedata
from collections.abc import Set

_ENTITIES = """account animal athlete author borrower buyer case child client cust customer device
donor driver employee family farm firm household individual machine member mouse order owner
participant patient person player plot pupil record respondent sample seller series session speaker
student subject user vehicle"""
_MEASURES = """age altitude amount angle area balance bytes capacity cm concentration cost count
current day days depth diameter distance dose duration elevation energy eur fee frequency g gram
grams height hour hours hz income kg km length level load m mass metres meters mg mileage minute
minutes mm month months ms odometer percent population power pressure price quantity radius rate
revenue rpm salary sales score second seconds size speed step steps temp temperature time total
traffic usage usd value voltage volume wavelength week weeks weight width year years"""
_COUNTERS = "counter id idx index n no nr num number obs order ref row rowname rownames seq serial"
_TELEPHONES = """cell cellphone contact fax gsm handy landline mobile movil msisdn phone phoneno
phonenumber portable tel telefon telefone telefono telefonnummer telephone whatsapp"""
_TIMES = "date datetime day epoch hour month period quarter step t time timestamp week year yr"
_DURATIONS = (
    "delay downtime duration duree elapsed lap length pace runtime spent uptime wait waiting"
)

ENTITY, MEASURE, COUNTER, TELEPHONE, TIME, DURATION = (
    frozenset(words.split())
    for words in (_ENTITIES, _MEASURES, _COUNTERS, _TELEPHONES, _TIMES, _DURATIONS)
)
BIRTH = frozenset({"birth", "birthday", "birthdate", "born", "built", "dob", "naissance"})
IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|pid|uid)$|^id[\W_]"
    rf"|(^|[\W_])({'|'.join(sorted(ENTITY))}|row)[\W_]?(id|no|nr|num|number|code|key)\.?$)"
    r"|[a-z]I[dD]$"
)


def split_column_name(name: str) -> list[str]:
    """Split a name into lower-case words without accents, at separators, digits and capitals."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", plain)]


def has_any_word(name: str, words: Set[str]) -> bool:
    """Return whether any word of the name is in `words`."""
    return not words.isdisjoint(split_column_name(name))


def has_only_words(name: str, words: Set[str]) -> bool:
    """Return whether the name has at least one word, and all its words are in `words`."""
    return bool(split_column_name(name)) and set(split_column_name(name)) <= words


def is_identifier(name: str) -> bool:
    """Return whether the name looks like that of an identifier, such as `patient_id`."""
    return bool(IDENTIFIER.search(name))


def is_measure(name: str) -> bool:
    """Return whether the name looks like that of a measured quantity.

    The last word can rule that out: `phone_usage` is a measure, but `day_phone` is not.
    """
    return has_any_word(name, MEASURE) and split_column_name(name)[-1] not in TELEPHONE | COUNTER
