"""Print a benchmark's figures as a Markdown table, a row at a time."""


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def verdict(target: str, met: bool) -> str:
    return f"{target}: met" if met else f"{target}: missed"
