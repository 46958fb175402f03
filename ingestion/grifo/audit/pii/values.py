"""What personal identifiers look like, and their check digits."""

import ipaddress
import re
from collections.abc import Callable

EMAIL = r"[^\s@/]@[^\s@/.]+(\.[^\s@/.]+)*\.[A-Za-z]{2,}"
SHORTEST, LONGEST = 7, 45
# A JSON web token, a hashed password, a private key, and keys whose makers give them a prefix.
_SECRET = re.compile(
    r"eyJ[\w-]{8,}\.eyJ|\$(2[aby]|argon2\w*|scrypt|pbkdf2[\w-]*)\$|pbkdf2_sha\d+\$|-----BEGIN [A-Z ]*PRIVATE KEY|"
    r"(AKIA|[sr]k_live_|gh[pos]_|xox[bp]-)[\w-]{16}"
)


def kind_of_value(value: str) -> str | None:
    if _SECRET.match(value):
        return "secret"
    if not SHORTEST <= len(value) <= LONGEST:
        return None
    return next((kind for kind, pattern, holds in _KINDS if pattern.fullmatch(value) and holds(value)), None)


def _digits(value: str) -> list[int]:
    return [int(character) for character in value if character.isdigit()]


def _passes_luhn(value: str) -> bool:
    digits = _digits(value)[::-1]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _is_iban(value: str) -> bool:
    compact = value.replace(" ", "")
    return int("".join(str(int(character, 36)) for character in compact[4:] + compact[:4])) % 97 == 1


def _is_ip_address(value: str) -> bool:
    try:
        address = ipaddress.ip_address(value)
    except ValueError:
        return False
    # Four small numbers are a version far more often than an address.
    return address.version == 6 or address.packed[0] >= 10 or max(address.packed) > 30


def _is_cpf(value: str) -> bool:
    digits = _digits(value)
    sums = {size: sum(digit * (size + 1 - place) for place, digit in enumerate(digits[:size])) for size in (9, 10)}
    return len(set(digits)) > 1 and all(total * 10 % 11 % 10 == digits[size] for size, total in sums.items())


def _is_dni(value: str) -> bool:
    number = value[:-1].upper().translate(str.maketrans("XYZ", "012", "-."))
    return "TRWAGMYFPDXBNJZSQVHLCKE"[int(number) % 23] == value[-1].upper()


def _is_rut(value: str) -> bool:
    total = sum(digit * (2 + place % 6) for place, digit in enumerate(reversed(_digits(value[:-1]))))
    return "0K987654321"[total % 11] == value[-1].upper()


def _has_phone_length(value: str) -> bool:
    return 8 <= len(_digits(re.split("(?i)e?x", value)[0])) <= 15


def _always(value: str) -> bool:
    return True


_EXTENSION = r"( ?(x|ext\.? ?)\d{1,5})?"
_BIRTH_DATE = r"\d\d(0[1-9]|1[0-2])[0-3]\d"
_CHECKS: list[tuple[str, str, Callable[[str], bool]]] = [
    ("card_number", r"[2-6]\d{3}([ -]?\d){9,15}", _passes_luhn),
    ("iban", r"[A-Z]{2}\d\d( ?[A-Z\d]){11,30}", _is_iban),
    ("ip_address", r"\d+(\.\d+){3}|[\dA-F]*:[\dA-F:.]+", _is_ip_address),
    ("national_id", r"(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}", _always),  # United States: SSN
    ("national_id", r"\d{3}\.?\d{3}\.?\d{3}-?\d\d", _is_cpf),  # Brazil: CPF
    ("national_id", r"(\d\d\.?\d{3}\.?\d{3}|[XYZ]-?\d{7})-?[A-Z]", _is_dni),  # Spain: DNI and NIE
    ("national_id", r"\d\d?\.?\d{3}\.?\d{3}-[\dK]", _is_rut),  # Chile: RUT
    ("national_id", rf"[A-Z]{{4}}{_BIRTH_DATE}[HMX][A-Z]{{5}}[A-Z\d]\d", _always),  # Mexico: CURP
    ("national_id", rf"[A-ZÑ&]{{4}}{_BIRTH_DATE}[A-Z\d]{{2}}[\dA]", _always),  # Mexico: a person's RFC
    ("national_id", r"[A-CEGHJ-PR-TW-Z]{2}( ?\d\d){3} ?[A-D]", _always),  # United Kingdom: National Insurance
    ("phone", rf"\+[1-9](\d{{9,14}}|\d*[ (-][\d ().-]+\d){_EXTENSION}", _has_phone_length),
    ("phone", rf"(1 ?)?\(\d{{2,4}}\) ?\d[\d .-]+\d{_EXTENSION}", _has_phone_length),
    ("phone", rf"((00)?1[ .-])?[2-9]\d\d([ .-])\d{{3}}\3\d{{4}}{_EXTENSION}", _always),  # North America
    ("phone", r"0[1-9]\d{0,3} \d{3,4} ?\d{3,4}|0[1-9]([ .]\d\d){4}", _has_phone_length),  # with a trunk prefix
    ("phone", r"[6-9]\d\d( \d{3} \d{3}|( \d\d){3})|[1-9]\d 9?\d{4}[ -]\d{4}", _always),  # Spain, Mexico, Brazil
]
_KINDS = [(kind, re.compile(pattern, re.IGNORECASE | re.ASCII), holds) for kind, pattern, holds in _CHECKS]
