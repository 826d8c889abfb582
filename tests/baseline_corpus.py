"""Model-written articles from one template. Each reference repeats the first of two people, places and days."""

PEOPLE = ["John Smith", "Mary Jones", "David Brown", "Sarah Wilson", "Peter Taylor", "Emma Davis"]
PLACES = ["London", "Paris", "Berlin", "Madrid", "Rome"]
DAYS = ["Monday", "Tuesday", "Friday", "Sunday"]


def article(number):
    person, other = (PEOPLE[(number + step) % len(PEOPLE)] for step in (0, 1))
    place, home = (PLACES[(number + step) % len(PLACES)] for step in (0, 2))
    day, later = (DAYS[(number + step) % len(DAYS)] for step in (0, 1))
    document = (
        f"{person} arrived in {place} on {day} . Police said that {other} stayed in {home} . "
        f"The talks will end on {later} ."
    )
    return {"id": str(number), "document": document, "reference": f"{person} visited {place} on {day} , he said ."}


SPLITS = {
    "train": [article(number) for number in range(4)],
    "validation": [article(number) for number in range(4, 6)],
    "test": [article(number) for number in range(6, 9)],
}
_TEXT = " ".join(f"{row['document']} {row['reference']}" for rows in SPLITS.values() for row in rows)
WORDS = sorted({*_TEXT.split(), "you", "she", "we", "they", "went", "to"})
