"""The output table: its schema, ledger, reader and writer."""
