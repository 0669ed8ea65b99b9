"""The formats that a database can have. Each migration's file starts with its revision, which a test checks."""

from pathlib import Path

REVISIONS = sorted(file.name[:4] for file in Path(__file__).with_name("migrations").glob("versions/[0-9]*.py"))
NEWEST = REVISIONS[-1]
