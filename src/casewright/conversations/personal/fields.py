"""What a field's name says of its value."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

from casewright.base.secrets import WIDE_FIELD_NAME

Kind = str | tuple[str | None, ...] | None
"""That of a table's rows has one for each column."""

CAPITALISED = r"[A-ZÀ-ÞĀ-ſΑ-ΩА-Я](?:[^\W\d_]|['’-](?=\w\w)){0,30}"
FULL_NAME = rf"{CAPITALISED}(?: (?:[A-Z]\. |(?:van|von|de|der|da|bin|al) )*(?!I\b){CAPITALISED}){{0,3}}"
PHONE_NAME = r"phone(?:[ _-]?number)?|mobile|(?<![a-z])(?:tel|fax|cell)|whatsapp"
_PERSON = (
    r"customer|user|person|passenger|patient|guest|employee|recipient|sender|contact|holder|cardholder|member|owner"
    r"|applicant|beneficiary|payee|payer|buyer|caller|travell?er|student|spouse|driver|billing|shipping"
)
_NUMBER = r"(?:_?(?:no|nr|num|number|id|code))?"
# Each is matched against the last words of the name, in snake case. The first that fits holds.
_NAMES = {
    "credentials": r"auth|creds?|credentials?",
    "secret": r"(?:auth|session|signing|license)_?key|auth_header|passcode|security_answer",
    "code": r"pin(?:_code)?|otp|cvv2?|cvc|security_code",
    "national_id": r"(?:ssn|social_security|national_?(?:id|identity|insurance)|nino|passport|tax_?(?:id|payer)|itin"
    rf"|driv(?:er|ers|er_s|ing)_?licen[cs]e|id_card|aadhaa?r|cpf|dni|bsn|pesel|personnummer|nhs){_NUMBER}|ssn_last_?4",
    "birth_date": r"dob|date_?of_?birth|birth_?(?:date|day)|born(?:_on)?",
    "iban": r"iban|(?:bank_)?account_(?:no|num|number)|bank_account",
    "card": r"(?:card|cc)_?(?:no|num|number)|credit_?card",
    "ip": r"ip(?:v[46])?(?:_?addr(?:ess)?)?|remote_addr|forwarded_for",
    "name": rf"(?:full|first|last|middle|given|family|sur|fore|maiden|legal|real|nick)_?names?|[fl]name|name_on_card"
    rf"|(?:{_PERSON})_?name|card_?holder|account_holder",
    "address": r"(?:address(?:es)?|addr|street)(?:_?(?:line|name))?s?(?:_?\d)?|zip_?code|^zip|post(?:al)?_?code"
    r"|address_(?:city|town|zip)",
    # It may as well hold an id or an object, so only a full name counts.
    "person": rf"(?:{_PERSON})s?(?<!billing)(?<!shipping)(?<!driver)",
}
_KINDS = [(kind, re.compile(rf"(?<![a-z])(?:{names})$")) for kind, names in _NAMES.items()]
_SECRET = re.compile(WIDE_FIELD_NAME, re.IGNORECASE)
_PHONE = re.compile(rf"(?:{PHONE_NAME}|msisdn)(?:s|[_-]?(?:no|num|number|\d))?$", re.IGNORECASE)
_NO_STREET = re.compile(r"(?:mail|mac|server|host|peer|web|url|base|memory|bind|listen|local|contract|cell)_?addr")
_A_PERSON = re.compile(rf"(?:^|_)(?:{_PERSON})s?(?:_(?:info|details|profile|data))?(?:_\d+)?$")
_ABOUT_A_VALUE = re.compile(
    r"(?:^|_)(?:type|kind|scheme|method|provider|status|scopes?|country|country_code|state|province)$"
)
_COLUMNS = ("columns", "headers", "header", "fields", "cols")
_ROWS = ("rows", "row", "data", "values", "records", "results")
_JSON_TYPES = ("string", "object", "array", "integer", "number", "boolean", "null")
NO_VALUES = {
    *("none", "null", "nil", "n/a", "na", "unknown", "undefined", "true", "false", "yes", "no", "ok", "required"),
    *("optional", "missing", "invalid", "valid", "failed", "expired", "redacted", "string", "not provided"),
    *("bearer", "basic", "oauth", "oauth2"),
}
# What a value must look like to be of the kind, so that a `passport` that is "lost" stays.
_SHAPES = {
    "code": r"\d{3,8}$",
    "phone": r"(?i)\+?[\d .()/-]{7,20}(?:(?:x|ext\.?) ?\d{1,6})?$",
    "card": r"(?:\d[ .-]?){12,19}$",
    "iban": r"(?:\D{0,20}\d){4}",
    "national_id": r"(?:\D{0,20}\d){4}",
    "birth_date": r"\D*\d",
    "ip": r"(?!127\.|0\.0\.0\.0|::1?$)[\da-fA-F]*[.:][\da-fA-F.:]+$",
    "name": r"[^@]*$",
    "person": rf"(?=\S+ )(?=.*[^\W\dA-Z]){FULL_NAME}$",
    "address": r"(?!\w+://|localhost\b|0x|[\d.]+:\d+$|\S+@\S+$|\d+(?:\.\d+){3}$|\S+\.[a-z]{2,4}$).*\w",
}


@lru_cache(4096)
def _snake(name: str) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[-100:])).lower().strip("_")


@lru_cache(4096)
def names_a_release(name: str) -> bool:
    return bool(re.search(r"(?:^|_)(?:release|version|build|commit|revision|variant)(?:_id|_name)?$", _snake(name)))


@lru_cache(4096)
def kind_named(name: str) -> str | None:
    if _SECRET.search(name[-100:]):
        return "secret"
    if _PHONE.search(name[-100:]):
        return "phone"
    words = _snake(name)
    kind = next((kind for kind, names in _KINDS if names.search(words)), None)
    return None if kind == "address" and _NO_STREET.search(words) else kind


def kind_within(fields: Mapping[str, Any], key: str, name: str, outer: Kind) -> Kind:
    """Of one field of an object, which has this name and is of the kind `outer`."""
    if name == "properties" and isinstance(item := fields[key], dict) and ("description" in item or "title" in item):
        return None
    if (own := kind_named(key)) and not (own == "person" and outer in ("secret", "credentials")):
        is_a_ticker = key == "token" and isinstance(item := fields[key], str) and re.fullmatch("[A-Z]{2,5}", item)
        return None if is_a_ticker else own
    if key in ("value", "Value", "values") and (labelled := kind_named(_label_of(fields))):
        return labelled
    if key in _ROWS and (columns := next(filter(None, (_columns(fields.get(one)) for one in _COLUMNS)), None)):
        return columns
    if key in ("name", "Name", "display_name", "displayName") and _is_a_person(fields, name):
        return None if re.fullmatch(r"[a-z]+(?:_[a-z]+)+", str(fields[key])) else "name"
    if not isinstance(outer, str) or outer == "person" or _ABOUT_A_VALUE.search(_snake(key)) or _is_a_schema(fields):
        return None
    return "credentials" if outer == "secret" else outer


def kinds_in_list(items: Sequence[Any], kind: Kind) -> Iterable[Kind]:
    """Of each item, without end. A table's first row may name its columns."""
    if items and isinstance(items[0], list | tuple):
        is_header = not kind and all(isinstance(one, str) and re.fullmatch(r"[A-Za-z][\w .]*", one) for one in items[0])
        return chain([None], repeat(columns)) if is_header and (columns := _columns(items[0])) else repeat(kind)
    return chain(kind, repeat(None)) if isinstance(kind, tuple) else repeat(kind)


def _label_of(fields: Any) -> str:
    labels = map(fields.get, ("name", "Name", "key", "Key", "field", "label")) if isinstance(fields, dict) else [fields]
    return next((one for one in labels if isinstance(one, str)), "")


def _columns(header: Any) -> tuple[str | None, ...] | None:
    """None unless one of them has a kind."""
    kinds = tuple(kind_named(_label_of(one)) for one in header) if isinstance(header, list | tuple) else ()
    return kinds if any(kinds) else None


def _is_a_person(fields: Mapping[str, Any], name: str) -> bool:
    """Tools and products have a `name` too."""
    return bool(_A_PERSON.search(_snake(name))) or any(
        key == "email" or kind_named(key) in ("phone", "birth_date", "national_id", "address") for key in fields
    )


def _is_a_schema(fields: Mapping[str, Any]) -> bool:
    """A tool's parameter that is called `address` describes one, and holds none."""
    types = fields.get("type")
    is_typed = (types[0] if isinstance(types, list) and types else types) in _JSON_TYPES
    return is_typed or not fields.keys().isdisjoint(("$ref", "anyOf", "oneOf", "allOf", "enum", "properties"))


def fits(kind: str, value: str) -> bool:
    if kind == "secret":
        return True
    return value.lower() not in NO_VALUES and bool(re.match(_SHAPES.get(kind, ""), value, re.DOTALL))
