"""The unlinked mentions of one person, place or organization, grouped across documents."""

from jobs.answers.engine import Engine
from jobs.answers.name_forms import Usage, main_form, short_forms

_USUAL_SHARE = 2 / 3
"""A short form usually means a full name that it has in this share of the documents that give any."""
_SETTLED_SHARE = 1 / 5
"""Nothing is usual for a short form unless at least this share of its documents give a full name."""


def group_unlinked(engine: Engine) -> None:
    """Define the view `grouped`: the unlinked rows of `named`, each with the `name` of its group as `subject`.

    A short form such as "Trump" joins the one full name of its type that its document has. Failing that, it joins the
    name that it usually means. If that name is linked, the subject is its entity.
    """
    _put_forms(engine)
    engine.view("formed", "SELECT *, coalesce(main_form, key) AS form FROM named LEFT JOIN main_forms USING (key)")
    engine.keep("uses", "SELECT DISTINCT document, form, type, entity_id FROM formed")
    engine.keep(
        "settled",
        """
        WITH meanings AS (
            SELECT document, short_form AS form, short_forms.type,
                coalesce('entity:' || entity_id, 'name:' || full_form) AS meaning
            FROM uses JOIN short_forms ON form = full_form
        )
        SELECT document, form, type, min(meaning) AS in_document
        FROM meanings SEMI JOIN uses USING (document, form, type)
        GROUP BY ALL HAVING min(meaning) = max(meaning)""",
    )
    engine.keep(
        "usual",
        f"""
        WITH votes AS (SELECT form, type, in_document AS in_general, count(*) AS n FROM settled GROUP BY ALL),
        shares AS (SELECT *, sum(n) OVER (PARTITION BY form, type) AS n_settled FROM votes),
        totals AS (SELECT form, type, count(*) AS n_documents FROM uses GROUP BY ALL)
        SELECT form, type, in_general FROM shares JOIN totals USING (form, type)
        WHERE n >= {_USUAL_SHARE} * n_settled AND n_settled >= {_SETTLED_SHARE} * n_documents""",
    )
    engine.view(
        "grouped",
        """
        SELECT *, coalesce(in_document, in_general, 'name:' || form) AS subject
        FROM formed LEFT JOIN settled USING (document, form, type) LEFT JOIN usual USING (form, type)
        WHERE entity_id IS NULL""",
    )


def _put_forms(engine: Engine) -> None:
    """Define `main_forms`, for the keys that are not their own, and the `short_forms` that occur."""
    table = engine.query("""
        SELECT key, total, type FROM (
            SELECT *, sum(n) OVER (PARTITION BY key) AS total,
                row_number() OVER (PARTITION BY key ORDER BY n DESC, type) AS place
            FROM (SELECT key, type, sum(mentions) AS n FROM spellings GROUP BY ALL)
        ) WHERE place = 1""")
    usages = {key: Usage(*usage) for key, *usage in zip(*table.to_pydict().values(), strict=True)}
    forms = {key: form for key in usages if (form := main_form(key, usages)) != key}
    engine.put_strings("main_forms", key=list(forms), main_form=list(forms.values()))
    pairs = [
        (key, forms.get(short, short), usage.type)
        for key, usage in usages.items()
        if key not in forms
        for short in short_forms(key, usage)
        if short in usages
    ]
    full, short, types = ([pair[column] for pair in pairs] for column in range(3))
    engine.put_strings("short_forms", full_form=full, short_form=short, type=types)
