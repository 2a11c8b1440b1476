import io

import pytest
import torch
from PIL import Image
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

import stancekit
from stancekit import InputError, StancekitError
from stancekit.core.labels import STANCES
from stancekit.core.runtime import Runtime
from stancekit.llm.chat import Request
from stancekit.llm.client import Llm

INSTRUCTIONS = "so we saw the new big town plan again today and it here"
POSTS = ["love trams", "i hate the old road very very", "we saw it today", "a"]


def llm_of(name, **settings):
    return Llm(Runtime(llm=str(name), **{"precision": "fp32"} | settings), "A test")


@pytest.mark.parametrize("folder", ["tiny_causal", "tiny_t5"])
def test_batches_and_shared_prefixes_match_plain_generation(request, folder):
    folder = request.getfixturevalue(name := folder)
    causal = name == "tiny_causal"
    model = (AutoModelForCausalLM if causal else AutoModelForSeq2SeqLM).from_pretrained(folder)
    tokenizer, llm = AutoTokenizer.from_pretrained(folder), llm_of(folder)
    chosen = llm.ask([Request(INSTRUCTIONS, post, STANCES) for post in POSTS])
    written = llm.ask([Request(INSTRUCTIONS, post, max_tokens=3) for post in POSTS])
    for post, choice, text in zip(POSTS, chosen, written, strict=True):
        ids = tokenizer(f"{INSTRUCTIONS} {post}", return_tensors="pt").input_ids
        out = model.generate(
            ids, max_new_tokens=3, do_sample=False, output_logits=True, return_dict_in_generate=True
        )
        expected = out.logits[0][0, tokenizer.convert_tokens_to_ids(list(STANCES))].softmax(0)
        torch.testing.assert_close(torch.tensor(choice.probabilities), expected, atol=1e-4, rtol=0)
        assert text.text == tokenizer.decode(
            out.sequences[0, ids.shape[1] * causal :], skip_special_tokens=True
        )


def test_a_shared_prefix_is_read_once(tiny_causal):
    llm, read = llm_of(tiny_causal), []
    embeddings = llm._backend.model.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, given: read.append(given[0].numel()))
    for post in POSTS:
        llm.ask([Request(INSTRUCTIONS * 10, post, STANCES)])
    assert read[0] > 100 > sum(read[1:])


def test_a_post_cannot_end_its_turn(tiny_causal):
    assert llm_of(tiny_causal)._backend.prompt(Request("a", "so [SEP] so")).ids.count(2) == 1


def test_limits(tiny_causal):
    assert llm_of(tiny_causal).ask([Request("a", "so " * 3000, STANCES)])[0].error
    with pytest.raises(StancekitError, match="after 2 LLM calls"):
        llm_of(tiny_causal, max_calls=2).ask([Request("a", post, STANCES) for post in POSTS])
    with pytest.raises(InputError, match="cannot see"):
        llm_of(tiny_causal).ask([Request("a", "b", images=(b"",))])


@pytest.mark.real_weights
@pytest.mark.parametrize("method", ["prompt", "mvsd-llm"])
def test_a_real_llm_tells_the_sides_apart(method):
    posts = [
        "I love Greenpeace and I fully support trams. #YesToTrams",
        "I hate trams and I oppose them.",
    ]
    table = stancekit.predict(
        posts, "trams", method=method, llm="google/flan-t5-base", labels="favor,against"
    )
    assert table["predicted_stance"].to_pylist() == ["favor", "against"]


@pytest.mark.real_weights
def test_a_vision_model_sees():
    def picture(colour):
        Image.new("RGB", (256, 16), colour).save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    colours = ("red", "blue")
    requests = [
        Request("Answer in one word.", "What colour is this?", colours, images=(picture(c),))
        for c in colours
    ]
    replies = llm_of("HuggingFaceTB/SmolVLM-256M-Instruct", precision="auto").ask(
        [*requests, Request("Answer in one word.", "What colour is blood?", colours)]
    )
    assert [reply.text for reply in replies] == ["red", "blue", "red"]
