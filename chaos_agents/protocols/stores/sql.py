"""What an SQL statement does, and to which tables."""

import re
from functools import lru_cache
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from chaos_agents.history.events import Role
from chaos_agents.protocols.stores.payloads import names_credential

# Comments and literals. Without them, the statements of all tasks are few, and each is parsed once.
_NOISE = re.compile(
    r"""(?P<name>"[^"]*")|(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))"""
    r"""|(?<![\w$])[eE]'(?:[^'\\]|\\.|'')*+(?:'|\\?\Z)|'(?:[^']|'')*+(?:'|\Z)"""
    r"""|(?<![\w$])(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?:(?P=tag)|\Z)|(?<![\w$.])(?P<number>\d[\d.]*)""",
    re.DOTALL,
)
_WORD = re.compile(r"[A-Za-z_]\w*")
_NAME = r'(?:"[^"]+"|[\w$]+)'
_TABLE = re.compile(
    rf"(?:INTO|UPDATE|FROM|COPY|TRUNCATE(?:\s+TABLE)?)\s+(?:ONLY\s+)?(?:{_NAME}\.)*({_NAME})", re.IGNORECASE
)
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("SELECT", "TABLE", "VALUES", "FETCH"), "read"),
    **dict.fromkeys(("INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "CALL", "DO"), "write"),
    "COMMIT": "commit",
}
_SYNONYMS = {"END": "COMMIT", "ABORT": "ROLLBACK", "START": "BEGIN"}
_PARSED = ("SELECT", "WITH", "INSERT", "UPDATE", "DELETE")
# Parsing takes about 1 ms for 300 characters, during which the shim serves nobody.
_LONGEST_PARSED = 4096
_MOST_STATEMENTS = 1000


class Statement(NamedTuple):
    command: str
    role: Role
    tables: tuple[str, ...] = ()
    shape: str = ""
    """Its text with no literals."""
    is_secret: bool = False
    is_idempotent: bool = False
    savepoint: str = ""


def statements_in(text: str) -> list[Statement]:
    shapes = _NOISE.sub(_blank, text).split(";", _MOST_STATEMENTS)[:_MOST_STATEMENTS]
    return [
        (_cached if len(shape) <= _LONGEST_PARSED else _statement)(shape)
        for shape in map(str.strip, shapes)
        if shape
    ]


def texts_in(text: str) -> list[str]:
    """The quoted values of a client that writes its parameters into the statement."""
    return [found[0] for found in _NOISE.finditer(text) if found[0].endswith("'") and not found["comment"]]


def _blank(found: re.Match[str]) -> str:
    return found["name"] or (" " if found["comment"] else "0" if found["number"] else "''")


def _statement(shape: str) -> Statement:
    words = _WORD.findall(shape[: 4 * _LONGEST_PARSED]) or ["?"]
    upper = [word.upper() for word in words]
    command = _SYNONYMS.get(upper[0], upper[0][:32])
    if upper[:2] in (["PREPARE", "TRANSACTION"], ["COMMIT", "PREPARED"], ["ROLLBACK", "PREPARED"]):
        command = " ".join(upper[:2])
    role = _ROLES.get(command, "other")
    if command == "COPY":
        role = "read" if "STDOUT" in upper else "write"
    found = _TABLE.search(shape) if role != "other" else None
    statement = Statement(
        command,
        role,
        (_unquoted(found[1]),) if found else (),
        shape[:_LONGEST_PARSED],
        is_secret=any(map(names_credential, set(words))),
        savepoint=words[-1].lower() if command in ("SAVEPOINT", "RELEASE") or "TO" in upper[:3] else "",
    )
    if command in _PARSED and (tree := _parse(shape)):
        statement = _from_tree(statement, tree)
    takes_jobs = statement.role == "read" and "SKIP" in upper and "LOCKED" in upper
    return statement._replace(role="receive") if takes_jobs else statement


_cached = lru_cache(maxsize=512)(_statement)


def _parse(shape: str) -> exp.Expr | None:
    try:
        return sqlglot.parse_one(shape, read="postgres") if len(shape) <= _LONGEST_PARSED else None
    except Exception:  # It raises more than its own errors, and the statement must pass in any case.
        return None


def _from_tree(statement: Statement, tree: exp.Expr) -> Statement:
    write = tree.find(exp.Insert, exp.Update, exp.Delete, exp.Merge)
    inner = {each.alias for each in tree.find_all(exp.CTE)}
    written = write.this.find_all(exp.Table) if write and isinstance(write.this, exp.Expr) else ()
    names = (each.this for each in (*written, *tree.find_all(exp.Table)) if each.name not in inner)
    tables = {
        each.name if each.quoted else each.name.lower(): None
        for each in names
        if isinstance(each, exp.Identifier)
    }
    statement = statement._replace(tables=tuple(tables)[:16])
    if not write:
        return statement._replace(command="SELECT", role="read")
    return statement._replace(command=write.key.upper(), role="write", is_idempotent=_overwrites(write))


def _overwrites(write: exp.Expr) -> bool:
    """Whether it sets columns to values that do not depend on their old ones."""
    update = write if isinstance(write, exp.Update) else write.args.get("conflict")
    assignments = update.expressions if update else []
    return bool(assignments) and all(
        column.table.lower() == "excluded"
        for assignment in assignments
        for column in (assignment.args.get("expression") or assignment).find_all(exp.Column)
    )


def _unquoted(name: str) -> str:
    return name.strip('"') if name.startswith('"') else name.lower()
