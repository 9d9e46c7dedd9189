"""Generated columns, model-labelled as measurements or not. Each is a name and a maker of its values."""

import numpy as np
import pandas as pd


def between(low, high, step=1):
    return lambda rng, n: rng.integers(low, high, n) * step


def drawn_once(low, high):
    return lambda rng, n: low + rng.choice(max(high - low, n), n, replace=False)


def skewed(median, sigma):
    return lambda rng, n: np.rint(rng.lognormal(np.log(median), sigma, n))


def bell(mean, deviation, digits=0):
    return lambda rng, n: rng.normal(mean, deviation, n).round(digits)


def counts(mean):
    return lambda rng, n: rng.poisson(mean, n)


def among(*values):
    return lambda rng, n: rng.choice(values, n)


def rising(make):
    return lambda rng, n: np.sort(make(rng, n))


def counter(start, share=1.0):
    return lambda rng, n: start + rng.permutation(round(n / share))[:n]


def steps(start, step):
    return lambda rng, n: start + step * np.arange(n)


def prefixed(width, *prefixes):
    return lambda rng, n: rng.choice(prefixes, n) * 10**width + rng.integers(0, 10**width, n)


def written(spelling):
    def make(rng, n):
        moments = pd.Timestamp("2019-01-01") + pd.to_timedelta(rng.integers(0, 10**8, n), unit="s")
        return moments.strftime(spelling).astype("int64").to_numpy()

    return make


SERIALS, EPOCH = between(43500, 45600), between(1_600_000_000, 1_720_000_000)

NOT_MEASURED = [
    ("familyid", between(1, 50)), ("docno", between(78001, 85059)), ("no", counter(1)),
    ("Nr", rising(counter(1, 0.9))), ("obs", counter(0)), ("№ п/п", counter(1, 0.8)),
    ("Lfd", counter(1001, 0.7)), ("Unnamed: 0", counter(0, 0.3)), ("respondent", counter(5000, 0.6)),
    ("x", rising(counter(200, 0.95))), ("orden", counter(1)), ("Sl. No.", rising(counter(1, 0.5))),
    ("customer_no", drawn_once(1000, 1900)), ("InvoiceNo", between(536365, 581587)),
    ("order number", drawn_once(10**6, 10**7)), ("Номер договора", drawn_once(100, 90000)),
    ("номер клієнта", between(1, 60)), ("nro_factura", drawn_once(20000, 90000)),
    ("número do pedido", drawn_once(1000, 90000)), ("Nº cliente", between(100, 5000)),
    ("plot_no", between(1, 13)), ("Ticket #", drawn_once(10000, 99999)), ("userid", between(1, 10**6)),
    ("PassengerId", counter(1)), ("id_cliente", between(1, 900)), ("species_code", between(1, 9)),
    ("Код региона", between(1, 90)), ("код ЄДРПОУ", between(10**7, 5 * 10**7)), ("SKU", between(1, 10**5)),
    ("ИНН", prefixed(8, 77, 50, 78)), ("cod", prefixed(3, 110, 520)), ("cod_ibge", prefixed(5, 35, 31, 43)),
    ("código", between(1, 500)), ("COD_MUN", prefixed(3, 5, 8, 11, 76)), ("CPF", between(10**9, 10**11)),
    ("DNI", between(10**7, 6 * 10**7)), ("fips", between(1001, 56045)), ("station", between(1, 25)),
    ("ean", prefixed(10, 460, 482, 841)), ("card", prefixed(11, 4276, 5469)), ("Subject", between(1, 31)),
    ("account", drawn_once(40_000_000, 41_000_000)), ("CustomerKey", between(11000, 29000)),
    ("zip", among(20095, 80331, 50667)), ("ZIP Code", between(1001, 99950)),
    ("Postcode", between(2000, 7000)), ("Индекс", between(101000, 693000)),
    ("поштовий індекс", between(1001, 99000)), ("CEP", between(1_000_000, 99_000_000)),
    ("CP", between(1001, 52080)), ("PLZ", between(1067, 99998)), ("codigo_postal", between(1001, 52080)),
    ("billing_zip", between(10000, 99999)), ("phone", between(2 * 10**9, 10**10)),
    ("Телефон", prefixed(9, 79)), ("tel.", between(10**6, 10**7)), ("teléfono móvil", prefixed(8, 6, 7)),
    ("celular", prefixed(8, 119, 219)), ("contact", prefixed(9, 380)),
    ("Mobile No", between(7 * 10**9, 10**10)), ("home phone number", between(2 * 10**9, 10**10)),
    ("date", written("%Y%m%d")), ("when", written("%Y%m%d")), ("period", written("%Y%m")),
    ("MESS_DATUM", written("%Y%m%d%H")), ("TIMESTAMP_START", written("%Y%m%d%H%M")),
    ("stamp", written("%Y%m%d%H%M%S")), ("nascimento", written("%d%m%Y")), ("date", written("%y%m%d")),
    ("Date", SERIALS), ("Дата продажи", SERIALS), ("fecha_alta", SERIALS), ("data da coleta", SERIALS),
    ("OrderDate", SERIALS), ("DOB", between(15000, 38000)), ("week ending", steps(44197, 7)),
    ("Time", steps(44927, 1 / 24)), ("дата народження", between(18000, 37000)), ("hired", SERIALS),
    ("timestamp", EPOCH), ("created_at", between(1_200_000_000, 1_700_000_000)), ("t", rising(EPOCH)),
    ("ts", between(1_600_000_000_000, 1_700_000_000_000)), ("время", EPOCH), ("last_login", EPOCH),
    ("open", between(12000, 19000, 86400)), ("time", bell(1.45e9, 1e6, 3)), ("event_ms", steps(1.7e12, 250)),
    ("year", between(1990, 2024)), ("Год выпуска", between(1980, 2020)), ("рік", between(2010, 2024)),
    ("año", between(2000, 2020)), ("ano_fabricacao", between(1995, 2022)), ("Month", between(1, 13)),
    ("YearBuilt", between(1880, 2010)), ("model year", between(70, 83)), ("class", between(1, 4)),
]  # fmt: skip

MEASURED = [
    ("wealth rank", counter(1)), ("Рейтинг", counter(1)), ("family", between(1, 5)),
    ("income", drawn_once(20000, 90000)), ("Income", bell(44000, 900)), ("salary", SERIALS),
    ("доход", bell(45000, 4000)), ("renda", skewed(2500, 0.7)), ("ingresos", drawn_once(30000, 48000)),
    ("price", drawn_once(100, 1000)), ("Цена", between(10, 99, 1000)), ("precio", skewed(200000, 0.4)),
    ("population", skewed(40000, 1.5)), ("населення", drawn_once(10000, 99999)), ("v7", bell(44500, 600)),
    ("China", rising(between(1_150_000_000, 1_420_000_000))), ("revenue", between(10**9, 10**10)),
    ("gdp", EPOCH), ("market cap", skewed(3e10, 1.2)), ("bytes", between(10**9, 2 * 10**9)),
    ("cod", skewed(300, 1)), ("cod", between(200_000, 900_000)), ("cod", counts(6)), ("COD", bell(450, 90)),
    ("COD (mg/L)", between(1000, 9000)), ("cod_catch", between(10000, 99999)), ("COD_in", bell(3000, 400)),
    ("COD effluent", bell(60, 12)), ("Atlantic cod", skewed(4000, 0.5)), ("COD", between(12, 90, 100)),
    ("number of visits", counts(4)), ("num_orders", counts(30)), ("no_of_children", counts(1.5)),
    ("número de hijos", counts(2)), ("numero de clientes", skewed(3000, 0.3)), ("число заказов", counts(9)),
    ("egg number", counts(80)), ("Reynolds number", between(10000, 90000)), ("tiller no.", counts(12)),
    ("cell number", skewed(200000, 0.6)), ("Number", counts(15)), ("# of rooms", between(1, 9)),
    ("phone calls", counts(12)), ("phone_minutes", skewed(300, 0.8)), ("mobile users", skewed(5e6, 1)),
    ("phone", among(0, 1)), ("llamadas telefono", counts(7)), ("phone price", between(5000, 150000)),
    ("NO", skewed(20, 0.8)), ("NO", bell(30, 8, 1)), ("no2", skewed(40, 0.5)),
    ("PT08.S3(NOx)", bell(800, 200)), ("days since", between(0, 400)),
    ("days_since_last_order", drawn_once(0, 700)), ("time", bell(45000, 6000)), ("sales to date", SERIALS),
    ("flowering date", bell(140, 12)), ("response time", skewed(30000, 0.2)),
    ("data usage", between(20000, 50000)), ("steps per day", bell(14000, 1000)), ("tempo", bell(120, 20)),
    ("lines of code", skewed(2000, 1)), ("code size", skewed(50000, 1)), ("code_reviews", counts(5)),
    ("sales last year", skewed(2000, 0.2)), ("rain_yr", bell(900, 200)), ("claims_year", counts(2)),
    ("years", between(0, 40)), ("выручка за год", skewed(10**6, 1)), ("visitas por año", counts(5)),
    ("acid", counts(20)), ("paid", skewed(900, 1)), ("lipid", bell(180, 30)), ("zip size", skewed(40000, 1)),
    ("index", bell(100, 15)), ("индекс цен", bell(108, 5)), ("body mass index", bell(26, 4)),
    ("cp", between(0, 4)), ("Cp", bell(1010, 4)), ("pressure", between(101101, 101130)),
    ("key", between(0, 12)), ("depth", steps(0, 5)), ("odometer", rising(between(40000, 46000))),
    ("altitude", rising(between(170, 2900))), ("northing", bell(6_700_000, 4000)),
    ("easting", prefixed(3, 385, 512)), ("platelets", between(150, 450, 1000)),
    ("account balance", skewed(5000, 1)), ("population by zip", skewed(20000, 1)), ("age", between(18, 90)),
    ("stream order", between(1, 7)), ("sample size", skewed(200, 1)), ("hours", between(1, 24)),
    ("score", drawn_once(300, 850)), ("x1", skewed(10**7, 2)), ("budget", between(19, 21, 10**6)),
    ("site_3", counts(9)), ("Sample12", skewed(300, 1)), ("Day 14", bell(41000, 900)),
    ("Year 1", between(50, 99)), ("site index", between(12, 40)), ("mobile traffic", skewed(10**6, 0.3)),
    ("data1", SERIALS), ("postal workers", skewed(3000, 1)), ("customer rating", between(1, 6)),
    ("store area", bell(1500, 200)),
]  # fmt: skip
