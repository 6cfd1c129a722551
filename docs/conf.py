"""The manual. Its source is the whole checkout, so that links work there and in the site alike.

sphinx-build -W -c docs . build/manual
"""

from importlib.metadata import version as version_of

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

project, author, copyright = "qpn", "The qpn developers", "The qpn developers"
release = version_of("qpn")
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinxcontrib.typer"]
include_patterns = ["index.md", "CHANGELOG.md", "docs/*.md", "notebooks/*.ipynb"]
exclude_patterns = [".*", "build"]
html_theme, html_title = "furo", "qpn"
myst_heading_anchors = 3
myst_enable_extensions = ["dollarmath"]
nb_execution_mode = "off"  # The tests run the notebooks.
default_role = "code"
autodoc_member_order, autodoc_typehints = "bysource", "none"
autodoc_inherit_docstrings = False
napoleon_use_ivar = True


class Api(SphinxDirective):
    """The reference of each name in the content."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        lines = ["```{eval-rst}"]
        for name in " ".join(self.content).split():
            if name.rpartition(".")[2][0].isupper():
                lines += [f".. autoclass:: qpn.{name}", "   :members:"]
            else:
                lines += [f".. autofunction:: qpn.{name}"]
        return self.parse_text_to_nodes("\n".join([*lines, "```"]))


def link_public_names(app: Sphinx, page: nodes.document) -> None:
    """`qpn.NAME` is plain code in the checkout, and a link to the reference in the site."""
    for code in list(page.findall(nodes.literal)):
        if code.astext().startswith("qpn.") and not isinstance(code.parent, addnodes.pending_xref):
            link = addnodes.pending_xref(refdomain="py", reftype="obj", reftarget=code.astext())
            code.parent.replace(code, link)
            link += code


def setup(app: Sphinx) -> None:
    app.add_directive("api", Api)
    app.connect("doctree-read", link_public_names)
