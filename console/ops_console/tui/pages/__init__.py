"""The pages. Each turns a `PageContext` into panels and knows no widget; `directory` lists them."""
