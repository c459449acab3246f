"""Whether a number is a card's, an account's, a person's or a phone's. The libraries are slow to import."""

import ipaddress
import re
from functools import lru_cache
from importlib import import_module

_CARD_PREFIX = re.compile(r"(?:4|5[1-5]|2[2-7]|3[04-9])\d{12}|5[06-8]|6|0604|(?:1800|2131)\d{11}$")
# Whose numbers are known with no country code and no label. Each one more costs time, and adds false alarms.
_REGIONS = "US GB DE FR IT ES NL BE SE PL CH AT IN CN JP BR MX AU ZA TR"
# The modules of python-stdnum, for numbers whose written form is distinctive enough to go without a label.
NATIONAL_IDS = {
    "br.cpf": r"\d{3}\.\d{3}\.\d{3}-\d\d",
    "ch.ssn": r"756\.\d{4}\.\d{4}\.\d\d",
    "cl.rut": r"\d\d?\.\d{3}\.\d{3}-[\dK]",
    "cn.ric": r"\d{17}[\dX]",
    "be.nn": r"\d\d\.\d\d\.\d\d-\d{3}\.\d\d",
    "es.dni": r"\d{8}-?[A-Z]",
    "es.nie": r"[XYZ]-?\d{7}-?[A-Z]",
    "fi.hetu": r"\d{6}[-A]\d{3}[\dA-Y]",
    "fr.nir": r"[12] \d\d \d\d \d[\dAB] \d{3} \d{3} \d\d",
    "in_.aadhaar": r"(?<!\d )[2-9]\d{3} \d{4} \d{4}(?! \d)",
    "it.codicefiscale": r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]",
    "kr.rrn": r"\d{6}-\d{7}",
    "mx.curp": r"[A-Z]{4}\d{6}[HM][A-Z]{5}[\dA-Z]\d",
    "se.personnummer": r"(?:19|20)?\d{6}-\d{4}",
    "us.itin": r"\d{3}-\d\d-\d{4}",
    "us.ssn": r"\d{3}-\d\d-\d{4}",
}


def is_card(written: str) -> bool:
    from stdnum import luhn

    digits = re.sub(r"\D", "", written)
    return bool(_CARD_PREFIX.match(digits) and luhn.is_valid(digits))


def iban_at_start(written: str) -> str:
    """A word or a number that follows an IBAN looks like one more of its groups."""
    from stdnum import iban

    while len(written) >= 15:
        if iban.is_valid(written, check_country=False):
            return written
        written = written.rpartition(" ")[0]
    return ""


def is_national_id(written: str) -> bool:
    shaped = (module for module, shape in NATIONAL_IDS.items() if re.fullmatch(shape, written))
    return any(import_module(f"stdnum.{module}").is_valid(written) for module in shaped)


def is_ip(written: str) -> bool:
    """Those that every machine has, and net masks, tell of nobody."""
    try:
        address = ipaddress.ip_address(written)
    except ValueError:
        return False
    is_slice = address.version == 6 and not re.search(r"[\da-fA-F]{4}:", written)
    return not (address.is_loopback or address.is_unspecified or written.startswith("255.") or is_slice)


@lru_cache(4096)
def is_phone(written: str) -> bool:
    """Nearly any digits are a number somewhere, so they must also be grouped as that country groups them."""
    import phonenumbers

    groups = re.findall(r"\d+", written)
    for region in _REGIONS.split():
        try:
            number = phonenumbers.parse(written, region)
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_valid_number(number):
            usual = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
            if written.startswith("00") or re.findall(r"\d+", usual) == groups:
                return True
    return False
