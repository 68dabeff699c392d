"""From sentences to a release: a classifier of complaints still works, and the pet stays secret.

The sentences are made up. The encoder is all-MiniLM-L6-v2 (Apache-2.0, 90 MB), which is downloaded
once. It needs `pip install ".[examples]"`.
"""

import itertools

import numpy as np
from sklearn.linear_model import LogisticRegression

from drip_tf import VectorSanitizer

ENCODER = "Xenova/all-MiniLM-L6-v2"
PETS = {"cat": ["cat", "kitten", "tabby", "Siamese"], "dog": ["dog", "puppy", "beagle", "poodle"]}
ITEMS = ["bed", "bowl", "brush", "carrier", "collar", "food", "gate", "shampoo", "toy", "blanket"]
OPENINGS = [
    "I bought the {} for my {}",
    "We got this {} for our {}",
    "Dad got a {} for his {}",
]
TIMES = ["", " last week", " in March", " as a present", " a year ago"]
ENDINGS = {
    "complaint": [
        "it arrived damaged",
        "it was useless",
        "I want my money back",
        "it broke",
    ],
    "praise": ["it is wonderful", "it came a day early", "I would buy it again", "we all love it"],
}


def reviews() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each one's text, pet and tone, in random order."""
    rows = []
    for pet, tone in itertools.product(PETS, ENDINGS):
        choices = itertools.product(OPENINGS, ITEMS, PETS[pet], TIMES, ENDINGS[tone])
        for opening, item, animal, time, ending in choices:
            rows.append((f"{opening.format(item, animal)}{time}, and {ending}.", pet, tone))
    texts, pets, tones = np.random.default_rng(0).permutation(rows).T
    return texts, pets, tones


def embed(texts: np.ndarray) -> np.ndarray:
    """The mean over each sentence's tokens, at length 1."""
    # After `drip_tf`, which switches off their usage reports.
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    vocabulary = hf_hub_download(ENCODER, "tokenizer.json", token=False)
    tokenizer = Tokenizer.from_file(vocabulary).compile()
    encoder = onnxruntime.InferenceSession(hf_hub_download(ENCODER, "onnx/model.onnx", token=False))
    sums = []
    for text in texts.tolist():
        tokens = tokenizer.encode(text)
        ids = np.array([tokens.ids[: sum(tokens.attention_mask)]], dtype="int64")
        inputs = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
        sums.append(encoder.run(None, inputs)[0].sum(axis=1))
    vectors = np.vstack(sums)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main() -> None:
    texts, pets, tones = reviews()
    vectors = embed(texts)
    known = slice(1000, None)
    new = slice(1000)
    service = LogisticRegression().fit(vectors[known], tones[known])

    sanitizer = VectorSanitizer(legacy=service, random_state=0)
    sanitizer.fit(vectors[known], private={"pet": pets[known]}, public={"tone": tones[known]})
    print(sanitizer.audit_ and sanitizer.audit_.summary(details=False))

    release = sanitizer.transform(vectors[new])
    same = np.mean(service.predict(release) == service.predict(vectors[new]))
    print(f"On new sentences, the service decides as before for {same:.1%}.")


if __name__ == "__main__":
    main()
