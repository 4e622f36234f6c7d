"""Reading a still picture."""


def notes_in(still):
    """Return the texts that stand in place of a plot."""
    return [" ".join(t.get_text().split()) for t in still._figure.texts if t.get_gid() == "note"]
