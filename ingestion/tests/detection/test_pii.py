import csv
import io
import sqlite3
from contextlib import closing

import pytest

from grifo.audit.pii.detection import detect_pii
from grifo.core.engine import connect
from grifo.journal.records import LandedColumn
from grifo.stage.sample import read_sample
from support import shared
from support.feeds import deliver, findings_by_feed, told, usual


def detected(columns, entity="Data"):
    with connect() as connection:
        select = ", ".join(f'unnest(?::varchar[]) as "{name}"' for name in columns)
        connection.execute(f"create temp table sample as select {select}", list(columns.values()))
        landed = [LandedColumn(name, "string") for name in columns]
        return detect_pii(read_sample(connection, "sample", landed), landed, entity)


def test_chinook_s_people_are_found_and_its_music_is_left_alone(project):
    with closing(
        sqlite3.connect(f"file:{shared('data/chinook/Chinook_Sqlite.sqlite')}?immutable=1", uri=True)
    ) as source:
        for (table,) in source.execute("select name from sqlite_master where type = 'table'").fetchall():
            rows, text = source.execute(f"select * from {table}"), io.StringIO()
            csv.writer(text).writerows([[column[0] for column in rows.description], *rows])
            project.write(f"{table}.csv", text.getvalue())
            project.declare(f"Music_{table}", name=table, path=f"{table}.csv")
    project.ingest()

    person = ["first_name", "last_name", "address", "postal_code", "phone", "fax", "email"]
    expected = {
        "Customer": person,
        "Employee": [*person, "birth_date"],
        "Invoice": ["billing_address", "billing_postal_code"],
    }
    found = project.tuples("select split_part(entity_id, '.', 2), column_name, finding_type from control.findings")
    assert set(found) == {(table, name, "pii_detected") for table, names in expected.items() for name in names}


def test_pii_is_raised_once_and_stands_until_the_yaml_says_otherwise(project):
    def address(row, rng):
        return f"user{rng.randrange(9999)}@example.com"

    days = usual(3, count=20, contact=address, desk=address)
    classified = "select pii_classification from catalog.columns where column_name = 'contact' order by version_number"
    deliver(project, "People", days[:2])
    project.ingest()
    as_detected = project.values(classified)[-1]
    deliver(
        project, "People", days[2:], first=2, columns=[{"name": "contact", "tags": {"security.classification": "none"}}]
    )
    project.ingest()

    findings = findings_by_feed(project)["People"]
    assert told(findings) == [(0, "contact", "email"), (0, "desk", "email")]
    assert not any("example.com" in finding["message"] for finding in findings)
    assert (as_detected, project.values(classified)[-1]) == ("PII", "none")


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        (
            "person_name",
            "first_name surname customer_name apellidos nombre_cliente sobrenome nome_completo nome_da_mae",
        ),
        ("email", "email e_mail work_email correo_electronico correio_eletronico"),
        ("phone", "phone mobile fax telefono_movil celular telefone telemovel"),
        ("address", "billing_address address_line_2 zip direccion codigo_postal endereco cep"),
        ("birth_date", "dob date_of_birth birthdate fecha_de_nacimiento fecha_nac data_nascimento dt_nasc"),
        ("national_id", "ssn passport_number dni curp rut cpf"),
        ("ip_address", "client_ip ip_address direccion_ip"),
        (None, "name product_name file_name email_opt_in address_id is_mobile phone_type mac_address zip_size ship_to"),
        (None, "c_current_addr_sk email_sk sk_phone fk_billing_address address_fk address_uuid"),
        (None, "nombre_producto nome_do_produto tipo_telefono company_name recipe description"),
    ],
)
def test_names_in_three_languages(kind, names):
    assert {name: detected({name: ["x"]}).get(name) for name in names.split()} == dict.fromkeys(names.split(), kind)


@pytest.mark.parametrize(
    ("entity", "name", "neighbour", "is_personal"),
    [
        ("Customers", "name", "city", True),
        ("Clientes", "nombre", "ciudad", True),
        ("Datos", "nombre", "apellido", True),
        ("Cadastro", "nome", "data_de_nascimento", True),
        ("CustomerSegments", "name", "size", False),
        ("Products", "name", "supplier_email", False),
        ("Campaigns", "name", "email_opens", False),
    ],
)
def test_a_bare_name_is_personal_only_among_people(entity, name, neighbour, is_personal):
    assert (name in detected({name: ["x"], neighbour: ["x"]}, entity)) == is_personal


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("email", ["Write to josé@example.com.br today", "no address here"]),
        ("phone", ["+34 612 345 678", "(11) 91234-5678", "212-555-0147x12", "020 7946 0958", "612 34 56 78"]),
        ("card_number", ["4111 1111 1111 1111", "5555-5555-5555-4444"]),
        ("iban", ["GB82 WEST 1234 5698 7654 32", "DE89370400440532013000"]),
        ("ip_address", ["192.0.2.41", "2001:db8::1"]),
        ("national_id", ["078-05-1120", "111.444.777-35", "12345678Z", "12.345.678-5", "HEGG560427MVZRRL04"]),
        (None, ["4111 1111 1111 1112", "GB83 WEST 1234 5698 7654 32", "111.444.777-36", "12345678A"]),
        (None, ["1.2.3.4", "2.10.0.1", "10:20:30", "2024-01-15", "1234567.89", "@handle", "pkg@1.2.3"]),
    ],
)
def test_values_under_a_name_that_says_nothing(kind, values):
    columns = {"field": values} if kind == "email" else {f"field_{place}": [one] for place, one in enumerate(values)}
    assert detected(columns) == (dict.fromkeys(columns, kind) if kind else {})


def test_long_ids_that_pass_a_check_digit_by_chance_are_left_alone():
    assert detected({"a": [str(4_000_000_000_000_000 + step) for step in range(500)], "b": ["4111111111111111"]}) == {}
