"""A case is a target and a seed, from which its input can be made again."""

import random

from benchmarks.fuzz.targets import targets

MAX_INPUT = 300_000
TOKENS = b"""< > </ /> & &#x0; &#99999999; " ' \\ % %00 %zz * $ : ; , = [ ] { } ( ) # ? // ..
99999999999999999999 -1 1e999 nan
\x00 \xff \xfe\xff \xef\xbb\xbf \xed\xa0\x80 \xc2\xb2 <!-- --> <![CDATA[ ]]> <table><tr><td <pre><code> <ul><li> <math>
<svg> <dl><dt> <blockquote> <select> <form> colspan=99999 rowspan=0 <meta charset=utf-16> \\ud800""".split()


def damaged(samples: list[bytes], seed: str) -> bytes:
    choose = random.Random(seed)
    data = bytearray(choose.choice(samples))
    for _ in range(choose.choice([1, 1, 2, 4, 16])):
        start = choose.randint(0, len(data))
        end = start + choose.choice([0, 1, 4, 30, 300])
        data[start:end] = choose.choice(
            [b"", choose.randbytes(2), choose.choice(TOKENS), choose.choice(TOKENS) * 4000, data[start:end] * 900]
        )
    return bytes(data[:MAX_INPUT])


def try_case(case: tuple[str, str]) -> str:
    """In the sandbox, which reports a death or a hang by itself."""
    name, seed = case
    target = targets()[name]
    try:
        target.parse(damaged(target.samples, seed))
    except target.refusals:
        pass
    except Exception as error:
        return f"{type(error).__name__}: {error}"[:200]
    return ""
