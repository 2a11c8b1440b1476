"""The slips of hurried typing, in any script. No word is dropped, since it might be a "not"."""

import random

_SHORTEST = 4


def _mistyped(word: str, rng: random.Random) -> str:
    place = rng.randrange(1, len(word) - 1)
    start, letter, following, end = word[:place], word[place], word[place + 1], word[place + 2 :]
    slips = (following, following + letter, letter * 2 + following, rng.choice(word) + following)
    return start + rng.choice(slips) + end


def noisy(text: str, rng: random.Random, characters: float = 0.2, words: float = 0.05) -> str:
    """Mistype a share of the longer words, and repeat or swap a share of all words."""
    pieces = [
        _mistyped(word, rng) if len(word) >= _SHORTEST and rng.random() < characters else word
        for word in text.split()
    ]
    for place in range(len(pieces) - 1):
        if (chance := rng.random()) < words / 2:
            pieces[place], pieces[place + 1] = pieces[place + 1], pieces[place]
        elif chance < words:
            pieces[place] += f" {pieces[place]}"
    return " ".join(pieces)
