"""The little of SVG that the manual's pictures need."""

from xml.etree import ElementTree


class Picture:
    def __init__(self, width: float, height: float) -> None:
        self.root = ElementTree.Element(
            "svg",
            {"font-family": "sans-serif", "font-size": "12"},
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {width} {height}",
        )
        self.box(0, 0, width, height, "white")

    def add(self, tag: str, **attributes: float | str) -> ElementTree.Element:
        texts = {
            name.replace("_", "-"): value if isinstance(value, str) else f"{value:.1f}"
            for name, value in attributes.items()
        }
        return ElementTree.SubElement(self.root, tag, texts)

    def box(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        self.add("rect", x=x, y=y, width=width, height=height, fill=colour)

    def line(self, x1: float, y1: float, x2: float, y2: float, colour: str) -> None:
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour)

    def text(self, x: float, y: float, words: str, anchor: str = "start") -> None:
        self.add("text", x=x, y=y, text_anchor=anchor).text = words

    def print(self) -> None:
        ElementTree.indent(self.root, "")
        print(ElementTree.tostring(self.root).decode())
