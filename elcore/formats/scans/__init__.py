"""The text of scanned pages, and the files that make issues and articles of them."""
