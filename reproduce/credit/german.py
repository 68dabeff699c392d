"""Statlog German credit: 1,000 loan applicants.

`german.data` is the original file, unchanged. Hofmann, H. (1994), UCI Machine Learning Repository,
doi:10.24432/C5NC77, licensed CC BY 4.0.
"""

from importlib import resources

import pandas as pd

# Each attribute's categories in the order of its codes (A11, A12, ...), or None for a number.
_COLUMNS = {
    "checking": ["overdrawn", "under 200", "200 or more", "no account"],
    "months": None,
    "history": ["no credits", "paid here", "paid so far", "delayed", "critical"],
    "purpose": [
        "new car",
        "used car",
        "furniture",
        "television",
        "appliances",
        "repairs",
        "education",
        "vacation",
        "retraining",
        "business",
        "other",
    ],
    "amount": None,
    "savings": ["under 100", "under 500", "under 1000", "1000 or more", "unknown"],
    "employed": ["unemployed", "under 1 year", "under 4 years", "under 7 years", "7 years or more"],
    "installment_rate": None,
    "status": ["divorced man", "divorced or married woman", "single man", "married or widowed man"],
    "debtors": ["nobody", "co-applicant", "guarantor"],
    "residence": None,
    "property": ["real estate", "insurance", "car", "unknown"],
    "age": None,
    "other_plans": ["bank", "stores", "no plans"],
    "housing": ["rent", "own", "free"],
    "credits": None,
    "job": ["unskilled non-resident", "unskilled", "skilled", "highly qualified"],
    "dependants": None,
    "telephone": ["no", "yes"],
    "foreign": ["yes", "no"],
    "credit": ["good", "bad"],
}


def load_german_credit() -> pd.DataFrame:
    """The 20 attributes and `credit` (good or bad), with categories in the order of their codes."""
    with resources.files(__package__).joinpath("german.data").open() as file:
        frame = pd.read_csv(file, sep=" ", names=list(_COLUMNS), dtype=str)
    for number, (name, categories) in enumerate(_COLUMNS.items(), start=1):
        codes = frame[name].str.removeprefix(f"A{number}").astype(int)
        if categories is None:
            frame[name] = codes
        else:
            frame[name] = pd.Categorical.from_codes(codes - codes.min(), categories)
    return frame
