"""Column names that announce personal data, in English, Spanish and Portuguese."""

import re
from collections.abc import Sequence
from pathlib import Path

from grifo.core.names import snake_case
from grifo.journal.records import LandedColumn


def _words(choices: str) -> re.Pattern[str]:
    """Matches whole words of a snake_case name. `_` inside a choice is optional, as in `firstname`."""
    return re.compile(rf"(?:^|_)(?:{'|'.join(choices.replace('_', '_?').split())})(?:e?s)?\d*(?=_|$)")


_PEOPLE = """customer client employee user person people contact patient member student staff owner manager buyer
    recipient sender passenger guest driver applicant candidate holder cardholder beneficiary subscriber lead rep
    salesperson teacher doctor mother father spouse cliente empleado usuario persona contacto paciente socio alumno
    estudiante titular vendedor destinatario pasajero conductor madre padre funcionario empregado pessoa contato aluno
    passageiro motorista mae pai responsavel responsable colaborador"""
_PERSON = _words(_PEOPLE)
_NAME = "(?:name|nombre|nome)"
_ANYONE = "(?:" + "|".join(_PEOPLE.split()) + ")"
_PERSONS_NAME = re.compile(rf"(?:^|_)(?:{_ANYONE}_?{_NAME}|{_NAME}_(?:(?:of|de|del|do|da)_)?{_ANYONE})$")
_BARE_NAME = re.compile(rf"(?:display_)?{_NAME}s?")

_KINDS = {
    "email": _words("e_mail e_mail_address correo correio_eletronico"),
    "ip_address": _words("ip ip_addr ip_address ipv4 ipv6 remote_addr"),
    "phone": _words(
        "phone telephone cell_phone phone_number mobile_number mobile_no ^mobile$ ^tel fax telefono telefone celular "
        "movil telemovel whatsapp msisdn"
    ),
    "card_number": _words("card_number card_no credit_card$ cc_number numero_(?:de_)?tarjeta numero_(?:do_)?cartao"),
    "iban": _words("iban clabe bank_account cuenta_bancaria conta_bancaria"),
    "national_id": _words(
        "ssn social_security national_id national_insurance passport tax_id drivers?_licen[cs]e dni nie nif curp rfc "
        "rut cuil cedula pasaporte seguro_social cpf ^rg$ cnh passaporte"
    ),
    "birth_date": _words(
        "birth_date birth_day birth_year birth_dt (?:date|year)_(?:of_)?birth dob born "
        "fecha_nac (?:fecha_(?:de_)?)?nacimiento "
        "(?:(?:data|dt)_(?:de_)?)?nasc(?:imento)?"
    ),
    "person_name": _words(
        "first_name last_name middle_name given_name family_name maiden_name ^full_name sur_name fore_name fname "
        "lname user_name apellido primer_nombre nombre_completo sobrenome nome_completo primeiro_nome apelido"
    ),
    "address": _words(
        "address addr address_line street postal_code post_code zip_code zip$ direccion domicilio calle codigo_postal "
        "endereco logradouro rua morada cep"
    ),
}
# A name that only says something about the personal data, as `email_opt_in` and `address_id` do.
_ABOUT = re.compile(
    r"^(?:is|has|n|tiene|tem|tipo|total|id|sk)_|^[fp]k_(?:\w+_)?addr|addr(?:ess)?_(?:[fp]k|ref|seq)$|"
    r"(?<!national)(?<!tax)(?<!passport)(?<!mail)_(?:id|key)$|_(?:sk|uuid|guid|type|kind|"
    r"count|flag|status|verified|valid|enabled|opt_?in|opt_?out|consent|sent|opened|opens|clicks|bounced|rate|at|"
    r"template|subject|campaign|domain|provider|model|brand|calls|service|price|cost|format|length|tipo)(?:_id)?$"
)
_NOT_A_HOME = _words("web url mac memory server host contract")
# The last word decides, so `token_count` and `password_changed` are no secrets.
_SECRET = re.compile(
    r"(?:^|_)(?:pass_?(?:word|wd|phrase|code)|pwd|contrasena|senha|secret|cvv|cvc|(?<!page_)(?<!sync_)token|"
    r"(?:api|access|secret|private|license|encryption|signing)_?key)(?:_(?:hash|digest|salt|enc|encrypted))?\d*$"
)
_GIVEN_NAMES = frozenset(Path(__file__).with_name("given_names.txt").read_text().split())
_FULL_NAME = re.compile(r"[^\W\d_]+([-'., ]+[^\W\d_]+){1,4}\.?")


def kind_of_name(column: LandedColumn, entity_name: str, neighbours: Sequence[str]) -> str | None:
    """A bare `name` is a person's only in an entity of people, or beside a column such as `surname` or `email`."""
    name = column.name
    if _SECRET.search(name) and column.type != "boolean":
        return "secret"
    if column.type == "boolean" or _ABOUT.search(name):
        return None
    kind = next((kind for kind, words in _KINDS.items() if words.search(name)), None)
    if kind:
        is_mistaken = kind == "address" and _NOT_A_HOME.search(name)
        return None if is_mistaken or (column.type in ("date", "timestamp") and kind != "birth_date") else kind
    if _PERSONS_NAME.search(name) or (_BARE_NAME.fullmatch(name) and _lists_people(entity_name, neighbours)):
        return "person_name"
    return None


def are_full_names(name: str, entity_name: str, values: Sequence[str]) -> bool:
    """For a bare `name`: most values have several words, and many a common given name, or the entity is of people."""
    full = [snake_case(value).split("_") for value in values if _FULL_NAME.fullmatch(value)]
    if not _BARE_NAME.fullmatch(name) or 5 * len(full) <= 4 * len(values):
        return False
    is_list_of_people = _PERSON.search(
        re.sub(r"_(list|view|v|vw|info|details?)$", "", snake_case(entity_name)).split("_")[-1]
    )
    return bool(is_list_of_people) or 3 * sum(not _GIVEN_NAMES.isdisjoint(words[:2]) for words in full) >= len(full)


def _lists_people(entity_name: str, columns: Sequence[str]) -> bool:
    personal = (_KINDS[kind] for kind in ("person_name", "birth_date", "national_id", "email"))
    return bool(_PERSON.search(snake_case(entity_name).split("_")[-1])) or any(
        words.match(name) and not _ABOUT.search(name) for words in personal for name in columns
    )
