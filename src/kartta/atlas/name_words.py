"""Words in a column's name that hint at what it holds: English and five other languages."""

import re
import unicodedata


def words_of(name: str) -> list[str]:
    """The words of a name such as "CódigoPostal" or "site12", without case or accents. A number is a word."""
    name = name.replace("№", " номер ").replace("#", " no ").replace("°", "o").replace("%", " percent ")
    plain = unicodedata.normalize("NFKD", name)
    plain = plain if plain.isascii() else "".join(c for c in plain if not unicodedata.combining(c))
    spaced = re.sub(r"(?<=[a-zа-я])(?=[A-ZА-Я])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", plain)
    # A German compound says what it is in its last part.
    parted = re.sub(r"(?<=[a-z]{3})(?=(?:nummer|schlussel|jahr|datum)\b)", " ", spaced.casefold())
    return re.findall(r"[^\W\d_]+|\d+", parted.replace("п/п", "").replace("/", " per "))


def _set(*lines: str) -> frozenset[str]:
    return frozenset(words_of(" ".join(lines)))


ID = _set("id uid identifier ид идентификатор ідентифікатор номер identificador nummer kennung")
CODE = _set(
    "code sku barcode ean upc isbn fips ssn imei код артикул штрихкод инн кпп огрн снилс окпо октмо окато",
    "іпн єдрпоу коатуу código dni nif cuit cédula cpf cnpj ibge",
    "mrn рнокпп rut ruc folio expediente protocolo schlüssel codice",
)
POSTCODE = _set("zip zipcode postcode postal postalcode pincode plz postleitzahl cep почтовый поштовий")
SHORT_POSTCODE = _set("cp индекс індекс")  # also a heat capacity, and any index
PHONE = _set(
    "phone telephone tel telefon mobile cellphone fax телефон тел мобильный мобільний",
    "teléfono telefone móvil celular telemóvel tlf fone handy mobil",
)
# These also name counts, a fish, a gas or an oxygen demand, so they need a thing or telling values too.
NUMBER = _set("no nr num number nro número cod cd key ref idx serial account card")
ACTOR = _set(  # as 0 or 1, these say whether a row is one
    "customer client user patient subject subj participant respondent student employee individual",
    "county municipality клиент пациент клієнт пацієнт cliente usuario paciente",
)
THING = ACTOR | _set(
    "sample specimen site station plot transect batch store shop invoice ticket record row region district",
    "zone class group category type cluster label cls firm company block replicate stratum strata",
    "проба образец станция участок партия магазин регион район класс группа",
    "категория тип кластер зразок станція ділянка партія регіон клас група категорія",
    "muestra amostra estación estação parcela lote tienda loja factura fatura",
    "municipio provincia estado uf región região zona clase classe grupo categoría tipo",
)
NUMBERED = THING | _set(  # alone, these can name an amount
    "order case item part product lot serial account card policy contract member transaction receipt",
    "id obs doc person family household town city state country school center centre game",
    "run trial well pedido orden producto produto cuenta conta contrato registro serie documento mun",
    "acct kunden auftrags artikel proben personal vertrags konto rechnungs",
)
YEAR = _set("year yr год рік año anio jahr année")
DATE_ALONE = _set("date datetime timestamp dob дата fecha")
DATE = DATE_ALONE | _set("birthdate birthday datum created updated")
DAY = _set("data dt day week month день día")  # "data" is a date in Portuguese
TIME = DATE | DAY | _set("time ts epoch unix utc at время час hora tiempo tempo")
CALENDAR = {  # whole names, their words run together, and the most of each
    **dict.fromkeys(_set("month mnth месяц місяць mes monat"), 12),
    **dict.fromkeys(_set("day dayofyear dayofmonth день día"), 366),
    **dict.fromkeys(_set("weekday dayofweek wochentag diasemana деньнедели деньтижня"), 7),
    **dict.fromkeys(_set("hour hourofday hora stunde"), 24),
    **dict.fromkeys(_set("week weekofyear неделя тиждень semana"), 53),
    **dict.fromkeys(_set("quarter qtr квартал trimestre"), 4),
}
# For each, the words that are plain by themselves, and those that need the other coordinate beside them.
LATITUDE = _set("latitude latitud широта"), _set("lat")
LONGITUDE = _set("longitude долгота довгота"), _set("lon lng long longitud")
PROJECTED = _set("easting northing utm utmx utmy coord coords coordinate coordenada координата xcoord ycoord")

ROW_NAME = ID | _set("name название наименование имя назва nombre nome")
PERSONAL = PHONE | _set(
    "email mail address ssn passport iban card note notes comment comments почта адрес паспорт инн снилс",
    "примечание комментарий пошта адреса іпн примітка коментар correo dirección pasaporte dni nif cédula",
    "comentario endereço passaporte cpf rut рнокпп domicilio observaciones anschrift adresse ruf konto",
    "bemerkung street ip password dob birth birthdate birthday",
    "рождения народження nacimiento nascimento geburts",
)

LINK = _set("per by of to since last por pro по на за")  # what follows is not what the column holds
_AMOUNT = re.compile(
    "(count|total|sum|mean|avg|qty|rate|age|area|size|mass|cost|pop|gdp|days|mg|kg|ppm|ppb|percent|used|cap"
    "|paid|bid"
    "|сумма|сума|кол|вес|вага|ціна|цена|дохід|edad|idade|peso|renda|renta|valor|monto|pib|qtd)$"
    "|amount|quantit|income|salar|wage|price|revenue|sales|profit|budget|balance|spend|spent|populat|score"
    "|weight|length|height|depth|distance|volume|duration|usage|bytes|catch|biomass|coverage|pressure|rank"
    "|количеств|кількіст|числ|чисельн|доход|зарплат|стоимост|вартіст|выручк|виручк|населен|возраст|площ"
    "|ранг|реитинг|puesto|posicion|posicao"
    "|cantidad|quantidade|ingreso|sueldo|precio|preco|poblacion|populacao|receita|importe|saldo"
)


def names_amount(words: list[str]) -> bool:
    """Whether any word is one such as "price" or "count"."""
    return any(map(_AMOUNT.match, words))


def is_plural(word: str) -> bool:
    """Whether a word is one such as "visits" or "hijos", which a column counts."""
    return len(word) > 3 and bool(re.search("[^sui]s$", word)) and word not in CODE
