from ops_console.tui.page import Page
from ops_console.tui.pages.parts import paragraph
from ops_console.tui.panels import prose


def text_page(title: str, heading: str, text: str) -> Page:
    return Page(title, lambda reading: [[prose(heading, paragraph(text, reading.width))]])
