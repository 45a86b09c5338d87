"""Alembic's scripts. A revision's id is its format number, in four digits.

A migration that rebuilds a table must pass `table_kwargs={"sqlite_autoincrement": True}` to
`batch_alter_table`, and make the log's triggers again.
"""
