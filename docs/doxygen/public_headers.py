r"""Usage: public_headers.py FROM TO

Copies the headers in the folder FROM to the folder TO as a user sees them, for Doxygen to read.

Given the real headers, Doxygen would overlook public names in silence: the members of a base class
in `detail`, using-declarations, and whatever is behind an #if. The copies spell those out, and have
nothing else from `detail`. The patterns rely on the layout that clang-format gives.

A header with public names has the line `// Users get these names from <hip/...>.`, which chooses
their page. Overloads share a comment that follows `/// \{`, up to `/// \}`. A public member that only
the library uses has a comment that begins with `\private`.
"""

import re
import sys
from pathlib import Path

# The macros of these headers are for the library itself. Any other macro needs a comment.
HAVE_PRIVATE_MACROS = ("__platform/*", "__base/invariant.h", "__sync/thread_safety.h")
# This header's global functions only stand in for CUDA's `__syncthreads` and its kin.
SKIPPED = "__platform/nvidia_worker.h"

# The plumbing in signatures, and what a user would write in its place. The order matters.
SPELLINGS = (
    (r"(?<=\()  // .*", ""),
    (r",?\s*(\[\[maybe_unused\]\] )?[\w:]+(&&)? where =\s+[\w:]+::current\(\)", ""),
    (r"\(max\)\(", " max("),
    # These add no name: an overload that only gives an error, a specialisation of a class in
    # `detail`, and a deduction guide.
    (r"HIPTHREADS_HOST_CANNOT_LOCK\(.*\)", ""),
    (r"(?ms)^template <> class detail::.*?^\};", ""),
    (
        r"(?m)^(template <[^;{]*?>\s)?(HIPTHREADS_GUIDE )?(\w+)\([^;{]*\)\s+-> \3<[^;]*;",
        "",
    ),
    (r",\s+class = typename if_\w+<\w+>::type", ""),
    (r"const detail::same_as<detail::located_callable<[^<>]*>>&", "Callable&&"),
    (r"detail::located_claim<detail::exclusive_claim>", "Mutex&"),
    (r"detail::located_claim<detail::shared_claim>", "SharedMutex&"),
    (r"detail::located_width", "long long"),
    (r"detail::(?:same_as|located)<([^<>]*)>", r"\1"),
    (r"detail::invoke_result<(\w+)>::type", r"std::invoke_result<\1>::type"),
    (r"detail::basic_shared_mutex&", "SharedMutex&"),
    (r"\b(\w+::)*thread_id\b", "wthread::id"),
    (r"(\w*::)*detail::\w+(<[^<>]*>)?", "unspecified"),
    # A macro at namespace scope may declare anything, so it counts as a name.
    (r"(?m)^[A-Z_]+\(.*\)$", r"void \g<0>;"),
    # `hip` is an alias of `cuda`, which has all of `hipthreads`.
    (r"\bnamespace (hipthreads|cuda)\b", "namespace hip"),
    (r"\bhipthreads::", "hip::"),
    (r"(?m)^(namespace hip = cuda|using namespace ::hipthreads);.*", ""),
)

PRIVATE_NAMESPACE = re.compile(
    r"^namespace ((?:hipthreads::)?detail\b\S*|hipthreads_kernels) \{$.*?^\}  // namespace \1$",
    re.MULTILINE | re.DOTALL,
)
CLASS = re.compile(
    r"^(?:template <(?P<parameters>[^;{]*?)>\s)?(?P<key>class|struct) (?:HIPTHREADS_\S+ )?(?P<name>\w+)"
    r"(?P<bases>[^;{]*)\{(?P<body>|\n.*?\n)\};",
    re.MULTILINE | re.DOTALL,
)
MEMBER_GROUP = re.compile(
    r"^(?P<indent> *)/// \\\{\n(?P<comment>(?: *///.*\n)+)(?P<members>(?:(?! *///).*\n)+) */// \\\}\n",
    re.MULTILINE,
)
# A class of `detail` with its template arguments, if it has any.
BORROWED = r"detail::(?P<lender>\w+)(?:<(?P<arguments>[^;{]*)>)?"

Classes = list[re.Match[str]]


def public_members(lender: str, arguments: str, borrower: str, classes: Classes) -> str:
    """Returns the public members of a class in `detail` and of its bases, for `borrower`."""
    definitions = [each for each in classes if each["name"] == lender]
    members = ""
    for definition in definitions:
        names = re.findall(r"(\w+)(?:,|$)", definition["parameters"] or "")
        given = dict(zip(names, re.findall(r"(?:detail::)?(\w+)", arguments)))
        for base, its_arguments in re.findall(
            r"public (\w+)(<.*>)?", definition["bases"]
        ):
            members += public_members(
                given.get(base, base), its_arguments, borrower, classes
            )
        first = "public" if definition["key"] == "struct" else "private"
        sections = re.split(r"(?m)^(public|protected|private):$", definition["body"])
        for access, text in zip([first, *sections[1::2]], sections[::2]):
            if access == "public":
                members += re.sub(rf"\b{lender}\b", borrower, text)
    return members


def spell_out_borrowed(text: str, original: str, classes: Classes) -> str:
    """Puts what a base class, an alias or a using-declaration stands for in its place."""

    def members_for(use: re.Match[str]) -> str:
        return public_members(
            use["lender"], use["arguments"] or "", use["name"], classes
        )

    def derived(use: re.Match[str]) -> str:
        access = "public" if use["key"] == "struct" else "private"
        return f"{use['head']} {{\npublic:{members_for(use)}{access}:\n"

    def alias(use: re.Match[str]) -> str:
        members = members_for(use)
        return f"class {use['name']} {{\npublic:{members}}};" if members else use[0]

    def using_declaration(use: re.Match[str]) -> str:
        name = use["name"]
        if not name.startswith("operator"):
            return f"using {name} = {use['scope']}{name};"
        return (
            ";\n".join(re.findall(rf"(?m)^\w.* {re.escape(name)} ?\(.*?\)", original))
            + ";"
        )

    head = r"(?P<head>(?P<key>class|struct) (?:HIPTHREADS_\S+ )?(?P<name>\w+)(?:<[^;{:]*>)?)"
    text = re.sub(rf"{head}\s+: public {BORROWED} \{{", derived, text)
    text = re.sub(rf"using (?P<name>\w+) =\s+{BORROWED};", alias, text)
    return re.sub(
        r"using (?P<scope>(?:\w*::)+)(?P<name>\w+|operator[^\w;]+);",
        using_declaration,
        text,
    )


def without_directives(text: str, keeps_macros: bool) -> str:
    """Leaves only the macros that outlive the header, so Doxygen reads both sides of each #if."""

    def replace(directive: re.Match[str]) -> str:
        macro = directive["macro"]
        is_public = keeps_macros and macro and not re.search(rf"#undef {macro}\b", text)
        return directive[0] if is_public else ""

    return re.sub(r"(?m)^#(?:define (?P<macro>\w+))?(?:.*\\\n)*.*", replace, text)


def share_comments(text: str) -> str:
    """Repeats a member group's comment for each member. Doxygen itself misses some groups."""

    def replace(group: re.Match[str]) -> str:
        next_member = rf"(?<=[;}}]\n)(?=\n*{group['indent']}[\w\[~])"
        return "".join(
            group["comment"] + each.lstrip("\n")
            for each in re.split(next_member, group["members"])
        )

    return MEMBER_GROUP.sub(replace, text)


def put_on_page(text: str, header: str) -> str:
    """Ends each comment at namespace scope by putting its name on that public header's page."""
    last_line = r"(?m)^/// [^\\].*\n(?!///)"
    text = re.sub(last_line, rf"\g<0>/// \\ingroup {header}_header\n", text)
    return f"/// \\file\n\n{text}"


def as_users_see(path: Path, original: str, classes: Classes) -> str:
    """Returns the header for Doxygen, which is empty if it has no public names."""
    text = PRIVATE_NAMESPACE.sub("", original)
    text = without_directives(text, not any(map(path.match, HAVE_PRIVATE_MACROS)))
    text = share_comments(spell_out_borrowed(text, original, classes))
    for pattern, spelling in SPELLINGS:
        text = re.sub(pattern, spelling, text)

    if not path.suffix:
        introduction, _, rest = text.partition("\n\n")
        title = f"/// \\defgroup {path.name}_header <hip/{path.name}>"
        return f"{title}\n{introduction}\n\n{put_on_page(rest, path.name)}"
    if not re.sub(r"//.*|namespace \S+ \{|\}|\s", "", text):
        return ""
    home = re.search(r"(?m)^// Users get these names from <hip/(\w+)>", text)
    if not home:
        sys.exit(
            f"{path} has public names, so it needs the line `// Users get these names from <hip/...>.`"
        )
    return put_on_page(text, home[1])


def main() -> None:
    source, target = map(Path, sys.argv[1:])
    headers = {
        path: path.read_text() for path in sorted(source.rglob("*")) if path.is_file()
    }
    classes = [
        each
        for text in headers.values()
        for namespace in PRIVATE_NAMESPACE.finditer(text)
        for each in CLASS.finditer(namespace[0])
    ]
    for path, text in headers.items():
        if not path.match(SKIPPED) and (copy := as_users_see(path, text, classes)):
            copy_path = target / path.relative_to(source).with_suffix(".h")
            copy_path.parent.mkdir(parents=True, exist_ok=True)
            copy_path.write_text(copy)


if __name__ == "__main__":
    main()
