"""Reading pages."""

from bs4 import BeautifulSoup

HOSTILE = (
    "=1+1 <script>x</script><b id=injected>\"'&amp; {{ 7*7 }} \N{RIGHT-TO-LEFT OVERRIDE}\x1b/../é"
    + "W" * 90
)
QUADRO = "/model?model=Quadro+M1000M"


def page(site, address, status=200):
    response = site.http.get(address)
    assert response.status_code == status, address
    assert response.headers["content-type"] == "text/html; charset=utf-8"
    return BeautifulSoup(response.text, "html.parser")


def text(node):
    return " ".join(node.get_text().split())


def texts(node, selector):
    return [text(found) for found in node.select(selector)]


def link(node, words):
    return next(a["href"] for a in node.select("a") if text(a) == words)
