"""Transformations of one step that reads a text file, and one that writes it again."""

from xml.sax.saxutils import escape


def elements(**options):
    """A dict is a nested element, and a list is an element that is repeated."""
    parts = []
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            inner = elements(**value) if isinstance(value, dict) else escape(str(value))
            parts.append(f"<{name}>{inner}</{name}>\n")
    return "".join(parts)


def field(name, kind="String", **options):
    return {"name": name, "type": kind, **options}


def csv_input(*fields, **options):
    usual = {"filename": "in.txt", "separator": ";", "enclosure": '"', "newline_possible": "N"}
    return {"name": "in", "type": "CsvInput", **usual, **options, "fields": {"field": list(fields)}}


def text_input(*fields, file=None, **options):
    usual = {"separator": ";", "enclosure": '"', "format": "mixed"}
    files = {"name": "in.txt", "type": "CSV", **(file or {})}
    rest = {"file": files, "fields": {"field": list(fields)}}
    return {"name": "in", "type": "TextFileInput", **usual, **options, **rest}


def text_output(*fields, file=None, **options):
    usual = {"separator": "|", "format": "UNIX"}
    files = {"name": "out", "extention": "txt", **(file or {})}
    rest = {"file": files, "fields": {"field": list(fields)}}
    return {"name": "out", "type": "TextFileOutput", **usual, **options, **rest}


def write_copy(project, source, sink=None):
    hop = {"from": "in", "to": "out", "enabled": "Y"}
    body = {
        "info": {"name": "copy"},
        "order": {"hop": hop},
        "step": [source, sink or text_output()],
    }
    project.write("copy.ktr", elements(transformation=body).encode())


def copy(project, content, source, sink=None):
    """Gives the bytes that are written."""
    project.write("in.txt", content if isinstance(content, bytes) else content.encode())
    write_copy(project, source, sink)
    project.etl("flow", "run", "copy.ktr")
    return (project.dir / "out.txt").read_bytes()
