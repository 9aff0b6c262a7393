"""An editor's rules, which win over the model: `file` reads them, and `book` applies them."""
