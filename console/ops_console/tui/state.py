"""Where the operator is, and the way back."""

from ops_console.tui.layout.page import Page


class Trail:
    def __init__(self, views: list[Page]) -> None:
        self.views = {page.title: page for page in views}
        self.view = views[0].title
        self.opened: list[Page] = []

    @property
    def page(self) -> Page:
        return self.opened[-1] if self.opened else self.views[self.view]

    @property
    def is_at_start(self) -> bool:
        return not self.opened and self.view == next(iter(self.views))

    def switch(self, view: str) -> None:
        self.view, self.opened = view, []

    def turn(self, step: int) -> None:
        names = list(self.views)
        self.switch(names[(names.index(self.view) + step) % len(names)])

    def open(self, page: Page) -> None:
        self.opened.append(page)

    def back(self) -> None:
        if self.opened:
            self.opened.pop()
        else:
            self.switch(next(iter(self.views)))
