"""tiny_model.py FILE: writes a llama of random weights, small enough for any test.

It needs the gguf package. Its tokens are single letters, so that text and tokens map one to one,
and it never ends an answer by itself.
"""

import string
import sys

import gguf
import numpy

WIDTH, HIDDEN, LAYERS, HEADS, CONTEXT = 64, 96, 2, 4, 16384
TEMPLATE = ("{% for message in messages %}[{{ message['role'] }}]{{ message['content'] }}\n"
            "{% endfor %}{% if add_generation_prompt %}[assistant]{% endif %}")


def vocabulary():
    kind = gguf.TokenType
    silent = [("<unk>", kind.UNKNOWN), ("<s>", kind.CONTROL), ("</s>", kind.CONTROL),
              ("\u2581", kind.NORMAL), *((f"<0x{byte:02X}>", kind.BYTE) for byte in range(256))]
    return silent, [(letter, kind.NORMAL) for letter in string.ascii_lowercase]


def tensors(silent, tokens):
    random = numpy.random.default_rng(7)

    def weights(rows, columns, scale=0.1):
        return random.normal(0, scale, (rows, columns)).astype(numpy.float32)

    norm = numpy.ones(WIDTH, numpy.float32)
    output = weights(tokens, WIDTH, 2)
    output[:silent] = 0
    yield from [("token_embd", weights(tokens, WIDTH)), ("output_norm", norm), ("output", output)]
    for layer in range(LAYERS):
        for name in ("attn_norm", "ffn_norm"):
            yield f"blk.{layer}.{name}", norm
        for name in ("attn_q", "attn_k", "attn_v", "attn_output"):
            yield f"blk.{layer}.{name}", weights(WIDTH, WIDTH)
        for name in ("ffn_gate", "ffn_up"):
            yield f"blk.{layer}.{name}", weights(HIDDEN, WIDTH)
        yield f"blk.{layer}.ffn_down", weights(WIDTH, HIDDEN)


def main(path):
    silent, letters = vocabulary()
    names, kinds = zip(*silent, *letters)
    file = gguf.GGUFWriter(path, "llama")
    facts = {"context_length": CONTEXT, "embedding_length": WIDTH, "feed_forward_length": HIDDEN,
             "block_count": LAYERS, "head_count": HEADS, "head_count_kv": HEADS,
             "rope_dimension_count": WIDTH // HEADS, "layer_norm_rms_eps": 1e-6,
             "tokenizer_model": "llama", "token_list": list(names), "token_types": list(kinds),
             "token_scores": [0.0] * len(names), "unk_token_id": 0, "bos_token_id": 1,
             "eos_token_id": 2, "chat_template": TEMPLATE}
    for name, value in facts.items():
        getattr(file, f"add_{name}")(value)
    for name, tensor in tensors(len(silent), len(names)):
        file.add_tensor(f"{name}.weight", tensor)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


if __name__ == "__main__":
    main(sys.argv[1])
