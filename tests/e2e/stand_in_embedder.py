"""A stand-in for an embedding model. All that it knows is which of a few words mean the same.

These files in $NOTES steer it, beside those of stand_in_model.py:

  model    "DIMENSIONS SHIFT": with other numbers, it is another model
  busy     it answers 503
"""

import os
from http.server import ThreadingHTTPServer

from stand_in_model import NOTES, Handler

MEANINGS = [("knowledge",), ("cat", "kitten", "猫"), ("car", "automobile", "汽车")]
LONGEST = 600  # characters


def vector(text):
    model = NOTES / "model"
    size, shift = map(int, model.read_text().split()) if model.exists() else (8, 0)
    found = [sum(word in text for word in words) for words in MEANINGS]
    numbers = found + [0 if any(found) else 1] + [0] * (size - len(found) - 1)
    return numbers[shift:] + numbers[:shift]


class Embedder(Handler):
    def embed(self, body):
        texts = body["input"]
        if (NOTES / "busy").exists():
            return self.reply(503, {"error": {"message": "out of breath"}})
        if any(len(text) > LONGEST or text.startswith("poison") for text in texts):
            return self.reply(400, {"error": {"message": "too long"}})
        data = [{"index": i, "embedding": vector(text)} for i, text in enumerate(texts)]
        self.reply(200, {"data": data[::-1], **self.usage(prompt_tokens=len(texts))})


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Embedder).serve_forever()
