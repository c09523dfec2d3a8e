"""Usage: check_comments.py FOLDER

Fails if a public name in Doxygen's XML has no comment. Doxygen's own warnings would not do, as they
pass over enumerators, friends, macros and empty classes.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, parse


def needs_comment(member: Element) -> bool:
    is_deleted = member.findtext("argsstring", "").endswith("=delete")
    is_friend_class = member.get("kind") == "friend" and member.find("param") is None
    return member.get("prot") == "public" and not is_deleted and not is_friend_class


def public_names(compound: Element) -> Iterator[tuple[str, Element]]:
    """Yields the names in a class, a namespace, a file or a header's page."""
    scope = ""
    if compound.get("kind") in ("class", "struct", "union", "namespace"):
        scope = compound.findtext("compoundname", "") + "::"
        yield scope[:-2], compound
    elif compound.get("kind") == "group":
        yield compound.findtext("title", ""), compound
    for member in filter(needs_comment, compound.iter("memberdef")):
        for each in (member, *member.iter("enumvalue")):
            yield (
                scope + each.findtext("name", "") + each.findtext("argsstring", ""),
                each,
            )


def main() -> None:
    (folder,) = sys.argv[1:]
    missing = {
        name
        for path in Path(folder).glob("*.xml")
        for compound in parse(path).iter("compounddef")
        if compound.get("prot", "public") == "public"
        for name, element in public_names(compound)
        if element.find("briefdescription/para") is None
    }
    if missing:
        sys.exit("\n".join(f"{name} has no doc comment." for name in sorted(missing)))


if __name__ == "__main__":
    main()
