"""State each method's loss in PyTorch, in float64, and answer the Go test's questions."""

import json
import sys
from itertools import combinations, product

import torch
from torch.nn import functional

PROGRESS, WARMTH = 0.6, 0.7


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        return x.clone()

    @staticmethod
    def backward(_, gradient):
        return -WARMTH * gradient


def entropy(p):
    return -(p * (p + 1e-5).log()).sum(-1)


def information(p):
    return entropy(p.mean(0)) - entropy(p).mean()


def gaussians(u):
    d = (u[:, None] - u[None]).pow(2).sum(2)
    return sum((-d / (2 * 2**m * d.mean().detach())).exp() for m in range(-3, 2))


class Losses:
    def __init__(self, question):
        def tensor(t):
            return torch.tensor(t["data"], dtype=torch.float64).view(t["shape"])

        self.variables = [tensor(t).requires_grad_() for t in question["variables"]]
        self.f, self.w, self.b, *own = self.variables
        self.own, self.noises = iter(own), map(tensor, question["noises"])
        self.y = torch.tensor(question["labels"])
        self.n, self.z = len(self.y), self.head(self.f)
        self.p = self.z.softmax(1)
        self.domains = torch.tensor([1.0] * self.n + [0.0] * self.n, dtype=torch.float64)

    def head(self, f):
        return functional.linear(f, self.w, self.b)

    def take(self, count):
        return [next(self.own) for _ in range(count)]

    def linear(self, x):
        return x @ next(self.own) + next(self.own)

    def dropout(self):
        return 2 * (next(self.noises) > 0.5)

    def hidden(self, x, weight, bias, scale, shift):
        return functional.batch_norm(x @ weight + bias, None, None, scale, shift, True).relu()

    def discriminate(self, x):
        x = self.hidden(self.hidden(Reverse.apply(x), *self.take(4)), *self.take(4))
        return functional.binary_cross_entropy(self.linear(x).sigmoid()[:, 0], self.domains)

    def trust(self):
        source, target = self.p.detach().chunk(2)
        right, ratio = (
            source[range(self.n), self.y].mean(),
            information(target) / information(source),
        )
        trust = ((right - 0.48) / 0.12).clamp(0, 1) * ((ratio - 0.45) / 0.15).clamp(0, 1)
        assert 0 < trust < 1, (right, ratio)
        return trust

    def none(self):
        return 0 * self.f.sum()

    adabn = none

    def mi(self):
        p = self.p[self.n :]
        shares = p.mean(0)
        prior = shares.detach().clamp(max=shares.pow(2).sum().item() / 2)
        divergence = (shares * ((shares + 1e-5) / (prior / prior.sum() + 1e-5)).log()).sum()
        return self.trust() * (entropy(p).mean() + divergence) + (1 - self.trust()) * self.ddc()

    spread = mi

    def dann(self):
        return self.discriminate(self.f)

    def cdan(self):
        return self.discriminate(torch.einsum("nk,nd->nkd", self.p.detach(), self.f).flatten(1))

    def bsp(self):
        tops = [torch.linalg.svdvals(f)[0] for f in self.f.chunk(2)]
        return self.dann() + 2e-4 * (tops[0] ** 2 + tops[1] ** 2)

    def dan(self):
        k, n, total = gaussians(self.f), self.n, 0
        for i in range(n):
            j = (i + 1) % n
            total += k[i, j] + k[n + i, n + j] - k[i, n + j] - k[j, n + i]
        return total / n

    def jan(self):
        distances = (self.p[:, None] - self.p[None]).pow(2).sum(2)
        k, n = gaussians(self.f) * (-distances / (2 * 0.92**2)).exp(), self.n
        within = k[:n, :n].sum() + k[n:, n:].sum() - k.trace()
        return within / (n * (n - 1)) - 2 * k[:n, n:].mean()

    def ddc(self):
        source, target = self.f.chunk(2)
        spread = torch.cdist(self.f, self.f).pow(2).mean().detach()
        return 0.25 * (source.mean(0) - target.mean(0)).pow(2).sum() / max(1, spread / 8)

    def daln(self):
        source, target = self.head(Reverse.apply(self.f)).softmax(1).chunk(2)
        return -(torch.linalg.norm(source, "nuc") - torch.linalg.norm(target, "nuc")) / self.n

    def mcd(self):
        loss, opinions = 0, []
        for _ in range(2):
            layers = [(self.dropout(), self.take(4)) for _ in range(2)]
            weight, bias = self.take(2)
            passes = [self.f, Reverse.apply(self.f)]
            for mask, layer in layers:
                passes = [self.hidden(x * mask, *layer) for x in passes]
            source, target = (passes[0] @ weight + bias).chunk(2)
            balance = -(target.softmax(1).mean(0) + 1e-5).log().mean()
            loss += functional.cross_entropy(source, self.y) + 0.01 * balance
            opinions.append((passes[1] @ weight + bias)[self.n :].softmax(1))
        return loss - 0.3 * (opinions[0] - opinions[1]).abs().sum(1).mean()

    def gvb(self):
        bridge, x = self.linear(self.f), Reverse.apply(self.p)
        for _ in range(2):
            x = self.linear(x).relu() * self.dropout()
        score, other_bridge = self.linear(x), self.linear(x)
        guesses = (score - other_bridge).sigmoid()[:, 0]
        errors = functional.binary_cross_entropy(guesses, self.domains, reduction="none")
        weights = (-entropy(self.p).detach()).exp()
        weights = torch.cat([w / w.sum().detach() for w in weights.chunk(2)])
        return (weights * errors).sum() / 2 + bridge.abs().mean() + other_bridge.abs().mean()

    def dada(self):
        weight, bias = self.take(2)
        w, b = torch.cat([self.w, weight.T]), torch.cat([self.b, bias])

        def terms(z):
            source, target = z.chunk(2)
            p = source.softmax(1)
            right, star = p[range(self.n), self.y], p[:, -1]
            a = -((1 - star) * (right + 1e-5).log() + star * (1 - right + 1e-5).log()).mean()
            q, r = target[:, :-1].softmax(1).detach(), (target[:, -1:] - target[:, :-1]).sigmoid()
            return a, -(q * r.log()).sum(1).mean(), (q * (1 - r).log()).sum(1).mean()

        a, for_head, _ = terms(functional.linear(self.f.detach(), w, b))
        same_a, _, for_features = terms(functional.linear(self.f, w.detach(), b.detach()))
        adversarial = a + for_head - same_a - for_features
        own = (WARMTH * adversarial + entropy(self.p[self.n :]).mean()) / 10
        return self.trust() * own + (1 - self.trust()) * self.ddc()

    def tsa(self):
        source, target = self.f.detach().chunk(2)
        guesses, rows = self.z[self.n :].argmax(1), []
        for z, y in zip(self.z, self.y, strict=False):
            mine, theirs = source[self.y == y], target[guesses == y]
            if len(theirs) == 0:
                theirs = torch.zeros_like(mine)
            delta, centred = self.w - self.w[y], theirs - theirs.mean(0)
            spread = torch.einsum("kd,de,ke->k", delta, centred.T @ centred / len(theirs), delta)
            rows.append(z + PROGRESS / 4 * (delta @ (theirs.mean(0) - mine.mean(0)) + spread / 2))
        plain = functional.cross_entropy(self.z[: self.n], self.y)
        augmented = functional.cross_entropy(torch.stack(rows), self.y)
        return augmented - plain - 0.1 * information(self.p[self.n :])

    def scda(self):
        q, n = (self.head(Reverse.apply(self.f)) / 10).softmax(1), self.n

        def divergence(pairs):
            def kl(a, b):
                return (a * ((a + 1e-5) / (b + 1e-5)).log()).sum()

            sides = [kl(q[k], (q[i] + q[j]) / 2) for i, j in pairs for k in (i, j)]
            return sum(sides) / max(1, len(sides))

        top, guesses = self.p.max(1)
        within = [(i, j) for i, j in combinations(range(n), 2) if self.y[i] == self.y[j]]
        across = product(range(n), range(n, 2 * n))
        across = [(i, j) for i, j in across if guesses[j] == self.y[i] and top[j] >= 0.8]
        assert within and across
        spread = 100 * (divergence(within) + divergence(across))
        return -PROGRESS * spread - 0.1 * information(self.p[n:])

    def mcc(self):
        q = (self.z[self.n :] / 2.5).softmax(1)
        weights = 1 + (-entropy(q)).exp().detach()
        confusion = (q * (weights / weights.mean())[:, None]).T @ q
        return max(PROGRESS, self.trust()) * (1 - (confusion.diag() / confusion.sum(1)).mean())


def answer(question):
    losses = Losses(question)
    loss = getattr(losses, question["method"])()
    gradients = torch.autograd.grad(loss, losses.variables, materialize_grads=True)
    return [x.flatten().tolist() for x in (loss, *gradients)]


print(json.dumps([answer(question) for question in json.load(sys.stdin)]))
