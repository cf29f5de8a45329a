"""The console translates the server's sentences by their patterns, which must not drift apart."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_every_sentence_that_the_console_translates_is_one_that_the_server_says():
    source = "".join(file.read_text() for file in ROOT.glob("src/**/*.cpp"))
    source = re.sub(r'"\s+"', "", source)  # literals that go on in the next line
    books = json.loads((ROOT / "web/src/lib/phrases.json").read_text())
    phrases = {**books["sentences"], **books["ofNodes"]}
    # A blank at either end may be text that is added to the literal.
    unsaid = [english for english in phrases
              if english.removeprefix("{}").removesuffix("{}") not in source]
    assert phrases and unsaid == []
    for english, chinese in phrases.items():
        assert all(int(place) <= english.count("{}") for place in re.findall(r"{(\d)}", chinese))
