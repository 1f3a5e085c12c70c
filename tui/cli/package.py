"""`handrail package`: a library from its specification."""

from argparse import ArgumentParser
from pathlib import Path

from handrail.core.base.text import headline
from handrail.core.jobs.package.license import LICENSES, find_license
from handrail.tui.cli.arguments import add_model, role_flags, typed_path
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.running import start_card


def declare_package(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("spec", metavar="SPEC", help="a specification pack: its folder or its manifest")
    add("--language", default="", help="what to write it in (default: the pack's ecosystem)")
    add("--license", default=LICENSES[0], help=f"{', '.join(LICENSES)} (default: %(default)s)")
    add("--holder", default="", metavar="NAME", help="who holds the copyright")
    add("-o", "--output", metavar="DIR", help="write it to DIR/PACKAGE_NAME")
    add("--iterations", metavar="N", help="the most replies from the model (default: 10)")
    add("--queue", action="store_true", help="park it in the backlog")
    add_model(parser)
    parser.set_defaults(run=package)


def package(call: Invocation) -> int:
    from handrail.core.jobs.package.clean_room import require_vacant
    from handrail.core.jobs.package.languages.catalog import choose_language
    from handrail.core.jobs.package.pack import read_pack

    args, root = call.args, call.workspace.root
    license_name = find_license(args.license)
    spec = call.path(args.spec)
    pack = read_pack(spec)
    language = choose_language(args.language, pack.ecosystem)
    output = args.output and typed_path(args.output).resolve()
    if output:
        require_vacant(call.journal, (output / pack.name).resolve())
    params = {
        "spec": _portable(spec.absolute(), root),
        "language": language.name,
        "license": license_name,
        "holder": headline(args.holder, 200),
        "output": _portable(output, root) if output else "",
    }
    flags = role_flags(args)
    if args.iterations is not None:
        flags["package"] = {"iterations": args.iterations}
    title = " ".join(filter(None, [pack.name, pack.version, "in", language.name]))
    body = f"{title}, from {params['spec']}, under the licence {license_name}."
    options = {"title": title, "params": params, "queue": args.queue}
    return start_card(call, "package", body, flags=flags, **options)


def _portable(path: Path, root: Path) -> str:
    """Relative where it is in the workspace, so that it holds after the workspace has moved."""
    return str(path.relative_to(root) if path.is_relative_to(root) else path)
