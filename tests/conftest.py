import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from mock_llm import MockLlm
from support import WORDS

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

NLI_IDS = {"contradiction": 0, "neutral": 1, "ENTAILMENT": 2}
NLI_LABELS = {"label2id": NLI_IDS, "id2label": {id: name for name, id in NLI_IDS.items()}}
SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "intermediate_size": 64,
}


@pytest.fixture(autouse=True)
def own_folders(tmp_path_factory, monkeypatch):
    """No test reads or writes the keys and caches of the person who runs it."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("STANCEKIT_HOME", str(home))
    monkeypatch.delenv("STANCEKIT_PSEUDONYM_KEY", raising=False)
    return home


def save_tiny(folder, model_class, config, **more):
    import torch
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    special = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]"]
    vocabulary = {word: number for number, word in enumerate(special + WORDS)}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1", [("[CLS]", 1), ("[SEP]", 2)]
    )
    names = dict(
        zip(
            ["pad_token", "cls_token", "sep_token", "unk_token", "mask_token"], special, strict=True
        )
    )
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **names, **more).save_pretrained(folder)
    config.vocab_size = len(vocabulary)
    torch.manual_seed(0)
    model_class(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_deberta(tmp_path_factory):
    from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

    config = DebertaV2Config(
        **SIZES,
        pooler_hidden_size=32,
        max_position_embeddings=96,
        position_buckets=16,
        relative_attention=True,
        share_att_key=True,
        position_biased_input=False,
        norm_rel_ebd="layer_norm",
        pos_att_type=["p2c", "c2p"],
        initializer_range=0.15,
        **NLI_LABELS,
    )
    return save_tiny(tmp_path_factory.mktemp("deberta"), DebertaV2ForSequenceClassification, config)


@pytest.fixture(scope="session")
def tiny_bert_nli(tmp_path_factory):
    from transformers import BertConfig, BertForSequenceClassification

    config = BertConfig(**SIZES, max_position_embeddings=96, initializer_range=0.15, **NLI_LABELS)
    return save_tiny(tmp_path_factory.mktemp("bert-nli"), BertForSequenceClassification, config)


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    from transformers import BertConfig, BertForMaskedLM

    config = BertConfig(**SIZES, max_position_embeddings=96)
    return save_tiny(tmp_path_factory.mktemp("bert"), BertForMaskedLM, config)


@pytest.fixture(scope="session")
def tiny_tagger(tmp_path_factory):
    from transformers import BertConfig, BertForTokenClassification

    config = BertConfig(**SIZES, id2label={0: "O", 1: "B-ORG", 2: "I-ORG"}, initializer_range=0.3)
    return save_tiny(tmp_path_factory.mktemp("tagger"), BertForTokenClassification, config)


@pytest.fixture(scope="session")
def tiny_causal(tmp_path_factory):
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(**SIZES, max_position_embeddings=2048, initializer_range=0.2)
    template = "[CLS] {{ messages[0]['content'] }} [SEP]"
    return save_tiny(
        tmp_path_factory.mktemp("causal"), LlamaForCausalLM, config, chat_template=template
    )


@pytest.fixture(scope="session")
def tiny_t5(tmp_path_factory):
    from transformers import T5Config, T5ForConditionalGeneration

    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}
    config = T5Config(**sizes, feed_forward_proj="gated-gelu", decoder_start_token_id=0)
    return save_tiny(tmp_path_factory.mktemp("t5"), T5ForConditionalGeneration, config)


@pytest.fixture
def mock_llm(monkeypatch):
    from stancekit.llm import server

    monkeypatch.setattr(server, "FIRST_PAUSE", 0.01)
    monkeypatch.delenv("STANCEKIT_LLM_KEY", raising=False)
    with MockLlm() as mock:
        yield mock


@pytest.fixture
def command(tmp_path):
    """Run the installed command in the test's folder."""

    def run(*arguments, **options):
        program = Path(sys.executable).with_name("stancekit")
        return subprocess.run(
            [program, *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
            **options,
        )

    return run


@pytest.fixture(scope="session")
def tiny_vision(tmp_path_factory, tiny_causal):
    import torch
    import transformers as t

    folder = tmp_path_factory.mktemp("vision")
    tokenizer = t.AutoTokenizer.from_pretrained(tiny_causal)
    tokenizer.add_tokens(list("12345"))
    parts = "{% for part in messages[0]['content'] %}{{ part.text or '<image>' }}{% endfor %}"
    images = t.Idefics3ImageProcessorPil(
        size={"longest_edge": 32}, max_image_size={"longest_edge": 32}
    )
    processor = t.Idefics3Processor(images, tokenizer, 4, chat_template=f"[CLS] {parts} [SEP]")
    processor.save_pretrained(folder)
    config = t.Idefics3Config(
        text_config={
            **SIZES,
            "model_type": "llama",
            "vocab_size": len(tokenizer),
            "pad_token_id": 0,
            "max_position_embeddings": 2048,
            "initializer_range": 0.1,
        },
        vision_config={**SIZES, "image_size": 32, "patch_size": 8, "initializer_range": 0.1},
        image_token_id=processor.image_token_id,
        pad_token_id=0,
        scale_factor=2,
        initializer_range=0.1,
    )
    torch.manual_seed(0)
    t.Idefics3ForConditionalGeneration(config).save_pretrained(folder)
    return folder
