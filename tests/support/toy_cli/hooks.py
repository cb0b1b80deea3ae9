from ops_agents.clis.dialect import Dialect


class ToyDialect(Dialect):
    name = "toy"
    headless_words = ("-p",)


DIALECT = ToyDialect()
