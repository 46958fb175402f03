"""Made-up feeds, each a seeded series of days with their rows."""

import math
import random
from collections.abc import Callable, Iterator
from datetime import date, timedelta

Rows = list[dict[str, object]]
Generator = Callable[[random.Random], Iterator[tuple[date, Rows]]]

DAYS = 70


def _days(first: date) -> Iterator[tuple[int, date]]:
    return ((age, first + timedelta(age)) for age in range(DAYS))


def _orders(rng: random.Random) -> Iterator[tuple[date, Rows]]:
    """Independent rows from a growing shop, with quiet weekends on which the channels differ."""
    order_id = 100_000
    products = [f"{rng.choice('ABCD')}{rng.choice('KLMN')}-{number:04}" for number in range(300)]
    popularity = [1 / rank for rank in range(1, 301)]
    for age, day in _days(date(2024, 1, 8)):
        is_weekend = day.weekday() >= 5
        count = round(900 * (0.45 if is_weekend else 1) * 1.004**age * rng.lognormvariate(0, 0.07))
        price_level = rng.gauss(3.5, 0.04)
        rows: Rows = [
            {
                "order_id": (order_id := order_id + 1),
                "ordered_at": f"{day} {rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}",
                "customer_id": None if rng.random() < 0.02 else rng.randrange(1, 20_000 + 50 * age),
                "product": rng.choices(products, popularity)[0],
                "quantity": 1 + int(rng.expovariate(0.6)),
                "amount": f"{rng.lognormvariate(price_level, 0.8):.2f}",
                "discount": rng.choices(["0", "0.05", "0.1", "0.25"], [70, 15, 10, 5])[0],
                "status": rng.choices(["paid", "pending", "refunded"], [85, 12, 3])[0],
                "channel": rng.choices(["Web", "Store", "App"], [40, 10, 50] if is_weekend else [45, 35, 20])[0],
                "coupon": f"SAVE{rng.randrange(5, 30, 5)}" if rng.random() < 0.2 else None,
                "export_date": day,
            }
            for _ in range(count)
        ]
        yield day, rows


def _sensors(rng: random.Random) -> Iterator[tuple[date, Rows]]:
    """Small batches of correlated readings: weather that wanders, devices that drop out, firmware that rolls out."""
    devices = [(f"dev-{rng.getrandbits(24):06x}", rng.choice(["north", "south", "dock"])) for _ in range(24)]
    upgrades = [rng.gauss(40, 12) for _ in devices]
    weather = pressure = 0.0
    for age, day in _days(date(2023, 9, 14)):
        weather = 0.8 * weather + rng.gauss(0, 1.8)
        pressure = 0.6 * pressure + rng.gauss(0, 5)
        rows: Rows = []
        for (device, site), upgrade in zip(devices, upgrades, strict=True):
            if rng.random() < 0.06:
                continue
            has_humidity = rng.random() > 0.04
            for hour in range(0, 24, 3):
                temperature = 17 - 0.1 * age + weather - 4 * math.cos(hour / 24 * math.tau) + rng.gauss(0, 1)
                reading = {
                    "read_at": f"{day:%d/%m/%Y} {hour:02}:00",
                    "device": device,
                    "site": site,
                    "firmware": "v2.10-rc" if age > upgrade else "v2.9",
                    "temperature": round(temperature, 1),
                    "humidity": round(min(100, rng.gauss(95 - 2 * temperature, 6))) if has_humidity else None,
                    "pressure": round(1013 + pressure + rng.gauss(0, 1.5), 1),
                    "signal": round(rng.gauss(-70, 8)),
                    "state": rng.choices(["OK", "LOW BATTERY", "FAULT"], [95, 4.5, 0.5])[0],
                }
                rows.append(reading)
        yield day, rows


def _payments(rng: random.Random) -> Iterator[tuple[date, Rows]]:
    """Working days only, in runs of rows from one payer, with heavy tails and a rush at each month's end."""
    words = ["rent", "salary", "invoice", "refund", "March fees", "Transfer", "ACME LTD", "loan", "Tax", "order"]
    payers = [
        (f"{rng.randrange(10**7):08}", rng.gauss(5, 1), rng.choices(["EUR", "USD", "GBP", "CHF"], [75, 15, 8, 2])[0])
        for _ in range(2_000)
    ]
    days = (day for age in range(DAYS * 7 // 5) if (day := date(2025, 2, 3) + timedelta(age)).weekday() < 5)
    for number, day in enumerate(days):
        rush = 1.35 if (day + timedelta(3)).month != day.month else 1
        rows: Rows = []
        for account, level, currency in rng.sample(payers, round(400 * rush * rng.lognormvariate(0, 0.1))):
            method = rng.choices(["transfer", "card", "direct_debit"], [5, 3, 2])[0]
            for _ in range(min(int(rng.paretovariate(1.3)), 80)):
                amount = rng.lognormvariate(level, 0.7) * (-1 if rng.random() < 0.3 else 1)
                payment = {
                    "reference": f"{rng.getrandbits(64):016x}",
                    "file_number": number + 1,
                    "period": f"{day:%b %Y}",
                    "account": account,
                    "amount": f"{amount:.2f}",
                    "fee": f"{abs(amount) * 0.012:.2f}" if method == "card" else "0.00",
                    "currency": currency,
                    "method": method,
                    "memo": f"{rng.choice(words)} {rng.randrange(999)}" if rng.random() < 0.6 else None,
                    "risk_score": round(rng.betavariate(2, 9), 3),
                }
                rows.append(payment)
        yield day, rows


GENERATORS: dict[str, Generator] = {"orders": _orders, "sensors": _sensors, "payments": _payments}
