"""Both of our networks again, in NumPy, sharing only their weights with the product."""

import math

import numpy as np

PAD, START, END = 0, 2, 3


def softmax(x):
    exp = np.exp(x - x.max(axis=-1, keepdims=True))
    return exp / exp.sum(axis=-1, keepdims=True)


def sinusoids(length, width, base=10_000):
    def value(position, dimension):
        wave = math.cos if dimension % 2 else math.sin
        return wave(position / base ** (dimension // 2 * 2 / width))

    return np.array([[value(p, d) for d in range(width)] for p in range(length)])


class Pass(dict):
    """Every tensor of one pass, by name. `fed` starts with START, and `off` names missing parts."""

    def __init__(self, backend, source, fed=(START,), off=(), parameters=None):
        self._config, self._off = backend.network.config, off
        self._parameters = parameters or parameters_of(backend)
        source, fed = np.array(source), np.array(fed)
        memory_mask = np.ones((1, len(source)), bool) if "padding" in off else source[None] != PAD
        mask = np.ones((1, len(fed)), bool) if "padding" in off else fed[None] != PAD
        if "causal" not in off:
            mask = mask & np.tri(len(fed), dtype=bool)

        memory = self._embed("encoder", source)
        for layer in range(self._config.layers):
            memory = self._attend(f"encoder.{layer}", "self", memory, memory, memory_mask)
            memory = self._feed_forward(f"encoder.{layer}", memory)
        x = self._embed("decoder", fed)
        for layer in range(self._config.layers):
            x = self._attend(f"decoder.{layer}", "self", x, x, mask)
            x = self._attend(f"decoder.{layer}", "cross", x, memory, memory_mask)
            x = self._feed_forward(f"decoder.{layer}", x)
        self.memory, self.last = memory, x
        self.logits = x @ self._parameters["embedding.weight"].T

    def losses(self, expected):
        return -np.log(softmax(self.logits)[range(len(expected)), expected])

    def _embed(self, stack, ids):
        x = self._parameters["embedding.weight"][ids]
        if "embedding_scale" not in self._off:
            x = x * math.sqrt(x.shape[1])
        if f"{stack}.order" in self._off:
            x = x + sinusoids(10, x.shape[1]).mean(axis=0)
        else:
            x = x + sinusoids(*x.shape)
        self[f"{stack}.input"] = x
        return x

    def _linear(self, name, x):
        return x @ self._parameters[f"{name}.weight"].T + self._parameters[f"{name}.bias"]

    def _attend(self, layer, part, x, memory, mask):
        module = f"{layer}.{part}_attention"
        q, k, v = (
            np.stack(np.hsplit(self._linear(f"{module}.w_{letter}", rows), self._config.heads))
            for letter, rows in (("q", x), ("k", memory), ("v", memory))
        )
        scores = np.einsum("hqd,hkd->hqk", q, k)
        scaled = scores if "score_scale" in self._off else scores / math.sqrt(q.shape[-1])
        weights = softmax(np.where(mask, scaled, -np.inf))
        concat = np.hstack(weights @ v)
        if part == "cross" and "cross" in self._off:
            concat = np.zeros_like(concat)
        found = dict(q=q, k=k, v=v, scores=scores, scaled=scaled, weights=weights, concat=concat)  # noqa: C408
        self.update({f"{layer}.{part}.{name}": value for name, value in found.items()})
        return self._add_and_norm(layer, part, x, self._linear(f"{module}.w_o", concat))

    def _feed_forward(self, layer, x):
        hidden = np.maximum(0, self._linear(f"{layer}.feed_forward.w_1", x))
        self[f"{layer}.ffn.hidden"] = hidden
        update = self._linear(f"{layer}.feed_forward.w_2", hidden)
        return self._add_and_norm(layer, "ffn", x, update)

    def _add_and_norm(self, layer, part, x, update):
        name, norm = f"{layer}.{part}", f"{layer}.around_{part}.norm"
        self[f"{name}.x"], self[f"{name}.update"] = x, update
        total = sum(self[term] for term in (f"{name}.x", f"{name}.update") if term not in self._off)
        centred = total - total.mean(axis=-1, keepdims=True)
        standard = centred / np.sqrt((centred**2).mean(axis=-1, keepdims=True) + 1e-5)
        normed = standard * self._parameters[f"{norm}.weight"] + self._parameters[f"{norm}.bias"]
        self[f"{name}.normed"] = normed
        return normed


class DecoderPass(dict):
    """Every tensor of one pass through today's network, by name. `fed` starts with START."""

    def __init__(self, backend, fed):
        self._config, self._parameters = backend.network.config, parameters_of(backend)
        x = self._parameters["embedding.weight"][list(fed)]
        self.stream = [x]
        for layer in range(self._config.layers):
            for part, sublayer in ("self", self._attend), ("ffn", self._gate):
                name = f"decoder.{layer}.{part}"
                normed = self._norm(f"{name}_norm", x)
                update = sublayer(f"decoder.{layer}", normed)
                self.update({f"{name}.x": x, f"{name}.normed": normed, f"{name}.update": update})
                x = x + update
            self.stream.append(x)

    def logits(self, x):
        return self._norm("decoder_norm", x) @ self._parameters["embedding.weight"].T

    def _norm(self, name, x):
        size = np.sqrt((x**2).mean(axis=-1, keepdims=True) + 1e-6)
        return x / size * self._parameters[f"{name}.weight"]

    def _linear(self, name, x):
        return x @ self._parameters[f"{name}.weight"].T

    def _attend(self, layer, x):
        heads, d_k = self._config.heads, self._config.d_k
        q, k, v = (self._linear(f"{layer}.self_attention.w_{letter}", x) for letter in "qkv")
        q, k, v = (np.stack(np.hsplit(each, each.shape[1] // d_k)) for each in (q, k, v))
        group_of_head = np.arange(heads) * len(k) // heads
        q, k, v = turned(q), turned(k)[group_of_head], v[group_of_head]
        scaled = np.einsum("hqd,hkd->hqk", q, k) / math.sqrt(d_k)
        weights = softmax(np.where(np.tri(len(x), dtype=bool), scaled, -np.inf))
        found = {"q": q, "k": k, "v": v, "weights": weights}
        self.update({f"{layer}.self.{name}": value for name, value in found.items()})
        return self._linear(f"{layer}.self_attention.w_o", np.hstack(weights @ v))

    def _gate(self, layer, x):
        gate, up = (self._linear(f"{layer}.feed_forward.w_{name}", x) for name in ("gate", "up"))
        hidden = gate / (1 + np.exp(-gate)) * up
        self.update({f"{layer}.ffn.gate": gate, f"{layer}.ffn.hidden": hidden})
        return self._linear(f"{layer}.feed_forward.w_down", hidden)


def turned(x):
    """RoPE on (heads, tokens, features), with each pair of features as a complex number."""
    _, tokens, d_k = x.shape
    angles = np.outer(range(tokens), 10_000 ** (-np.arange(0, d_k, 2) / d_k))
    pairs = (x[..., 0::2] + 1j * x[..., 1::2]) * np.exp(1j * angles)
    return np.stack([pairs.real, pairs.imag], axis=-1).reshape(x.shape)


def parameters_of(backend):
    return {name: p.double().numpy() for name, p in backend.network.state_dict().items()}


def greedy(backend, source, off=()):
    """The output's ids, up to and with the end token, from a whole pass for each."""
    output, parameters = (), parameters_of(backend)
    while END not in output and len(output) < 2 * len(source) + 10:
        logits = Pass(backend, source, (START, *output), off, parameters).logits
        output += (int(logits[-1].argmax()),)
    return output


def run(backend, text, target=None, off=()):
    """A pass over the target, or else over the intact model's translation."""
    source = backend.tokenizer.encode(text)
    output = backend.tokenizer.encode(target) if target else greedy(backend, source)
    result = Pass(backend, source, (START, *output[:-1]), off)
    result.source, result.output = source, output
    return result


def padded(ids, length):
    return (*ids, *[PAD] * (length - len(ids)))


def assert_close(shown, expected, atol=2e-4):
    """The product computes in float32, and this file in float64."""
    assert np.shape(shown) == np.shape(expected)
    np.testing.assert_allclose(shown, expected, atol=atol, rtol=2e-4)
