from tests.generated.files import GENERATED
from tests.support.paths import ROOT

for name, content in GENERATED.items():
    (ROOT / name).write_text(content())
