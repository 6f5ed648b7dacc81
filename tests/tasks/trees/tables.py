"""Generated pages with a table, and the records that are wanted from them."""


def digit(random):
    return str(random.randrange(10))


def yes_or_no(random):
    return random.choice(["yes", "no"])


def unique(random):
    return f"item {random.randrange(10**9)}"


def table(random, n_rows, columns, kept, heading="th", wanted=lambda row: True, footer=False):
    """`columns` makes each column's values, and the target has those at `kept`, in that order.

    With `footer`, the page ends with a total that the target has before its rows.
    """
    rows = [[value(random) for value in columns] for _ in range(n_rows)]
    head = "".join(f"<{heading}>Column {k}</{heading}>" for k in range(len(columns)))
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    records = "".join(
        "<row>" + "".join(f"<c{k}>{row[k]}</c{k}>" for k in kept) + "</row>"
        for row in filter(wanted, rows)
    )
    total = f"${random.randrange(10**6)}"
    page = f"<html><body><table><tr>{head}</tr>{body}</table>{f'<p>{total}</p>' * footer}"
    return page, f"<report>{f'<total>{total}</total>' * footer}{records}</report>"
