"""What `extend_checkpoint` keeps, mends and leaves out, and what it never touches."""

import json
import shutil

import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file

from posenc import hf

OLD, NEW = 16, 40
SIZES = {"hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1, "intermediate_size": 8}
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "word"]
TABLE = "bert.embeddings.position_embeddings.weight"


def bert():
    config = transformers.BertConfig(vocab_size=6, max_position_embeddings=OLD, **SIZES)
    return transformers.BertForMaskedLM(config).half()


def tokenizer():
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    return transformers.BertTokenizer(vocabulary, model_max_length=OLD)


@pytest.fixture
def source(tmp_path):
    bert().save_pretrained(tmp_path / "source")
    return tmp_path / "source"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def add(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("{}")


def test_every_other_tensor_is_kept_and_old_buffers_are_dropped(source, out):
    kept = load_file(source / "model.safetensors") | {"head.of.another.class": torch.randn(OLD, 8)}
    buffers = {
        "bert.embeddings.position_ids": torch.arange(OLD)[None],
        "h.0.attn.bias": torch.ones(1, 1, OLD, OLD),
    }
    save_file(kept | buffers, source / "model.safetensors", {"format": "pt"})
    hf.extend_checkpoint(source, NEW, out)
    saved = load_file(out / "model.safetensors")
    assert len(saved[TABLE]) == NEW
    torch.testing.assert_close(saved | {TABLE: saved[TABLE][:OLD]}, kept, rtol=0, atol=0)


def test_files_are_kept_unless_they_are_stale(source, out):
    kept = ["README.md", "LICENSE", "modules.json", "1_Pooling/config.json", "sparse_linear.pt"]
    kept += ["2_Dense/model.safetensors", "sentencepiece.bpe.model", "training_args.bin"]
    stale = ["flax_model.msgpack", "model.fp16.safetensors", "pytorch_model.bin", "tf_model.h5"]
    add(source, *kept, *stale, ".git/HEAD")
    add(source, "onnx/model.onnx", "onnx/config.json", "openvino/openvino_model.bin")
    done = hf.extend_checkpoint(source, NEW, out)
    assert contents(out).keys() == {*kept, "config.json", "model.safetensors"}
    assert set(done.left_out) == {*stale, "onnx", "openvino"}
    assert "onnx" in done.text()
    assert str(out) in done.text("zh")


def test_shards_and_their_index(tmp_path, out):
    bert().save_pretrained(tmp_path / "shards", max_shard_size=500)
    hf.extend_checkpoint(tmp_path / "shards", NEW, out)
    shards = [load_file(path) for path in out.glob("*.safetensors")]
    index = json.loads((out / "model.safetensors.index.json").read_text())
    assert len(shards) > 1
    assert index["metadata"]["total_size"] == sum(t.nbytes for s in shards for t in s.values())
    assert len(transformers.BertForMaskedLM.from_pretrained(out).state_dict()[TABLE]) == NEW


def test_a_pickled_checkpoint_without_the_prefix(source, out):
    (source / "model.safetensors").unlink()
    torch.save(bert().bert.state_dict(), source / "pytorch_model.bin")
    hf.extend_checkpoint(source, NEW, out)
    assert len(transformers.BertForMaskedLM.from_pretrained(out).state_dict()[TABLE]) == NEW


def test_every_limit_on_the_text_is_lifted_and_a_linked_cache_is_untouched(source, out, tmp_path):
    words = tokenizer()
    words("word", truncation=True, padding="max_length", max_length=8)  # which it then saves
    words.save_pretrained(source)
    (source / "sentence_bert_config.json").write_text('{"max_seq_length": 12}')
    snapshot = tmp_path / "snapshot"
    snapshot.mkdir()
    for path in source.iterdir():
        (snapshot / path.name).symlink_to(path)
    before = contents(source)

    done = hf.extend_checkpoint(snapshot, NEW, out)
    assert contents(source) == before
    changed = {name for name, data in contents(out).items() if data != before[name]}
    assert changed == {"config.json", "model.safetensors", *done.mended}
    assert not any(path.is_symlink() for path in out.iterdir())
    words, text = transformers.AutoTokenizer.from_pretrained(out), "word " * 100
    assert len(words(text, truncation=True).input_ids) == NEW
    raw = words.backend_tokenizer.from_file(str(out / "tokenizer.json"))
    assert [len(ids) for ids in raw.encode_batch([text, "word"])] == [NEW, NEW]
    assert json.loads((out / "sentence_bert_config.json").read_text()) == {"max_seq_length": NEW}


def test_a_live_tokenizer_is_mended():
    words = tokenizer()
    hf.extend(bert(), NEW, tokenizer=words)
    assert len(words("word " * 100, truncation=True).input_ids) == NEW


@pytest.mark.parametrize(
    ("name", "sizes", "resized"),
    [
        ("ViTImageProcessorPil", {"size": 16}, {"height": 32, "width": 32}),
        (
            "BitImageProcessorPil",
            {"size": {"shortest_edge": 10}, "crop_size": {"height": 8, "width": 8}},
            {"shortest_edge": 40},
        ),
    ],
)
def test_an_image_processor_gives_the_new_size(name, sizes, resized, tmp_path, out):
    model = transformers.ViTModel(transformers.ViTConfig(image_size=16, patch_size=4, **SIZES))
    live = getattr(transformers, name)(**sizes)
    model.save_pretrained(tmp_path / "vit")
    live.save_pretrained(tmp_path / "vit")
    hf.extend_checkpoint(tmp_path / "vit", 32, out)
    hf.extend(model, 32, processor=live)
    for processor in (live, type(live).from_pretrained(out)):
        pixels = processor(Image.new("RGB", (70, 50)), return_tensors="pt").pixel_values
        assert model(pixels).last_hidden_state.shape[1] == 1 + 8 * 8
        assert dict(processor.size) == resized


def test_an_existing_folder_and_the_source_are_never_written(source, out):
    out.mkdir()
    with pytest.raises(FileExistsError, match="already exists"):
        hf.extend_checkpoint(source, NEW, out)
    with pytest.raises(ValueError, match="inside the source"):
        hf.extend_checkpoint(source, NEW, source / "long")
    assert not any(out.iterdir())


def test_nothing_looks_finished_until_it_is(source, out, monkeypatch):
    add(source, "README.md")
    copy, beside = shutil.copyfile, source.parent

    def interrupted(path, target):
        if path.name == "README.md":  # what a kill would leave now has weights, but no config
            assert len(list(beside.glob("*/model.safetensors"))) == 2
            assert list(beside.glob("*/config.json")) == [source / "config.json"]
            assert not out.exists()
            raise KeyboardInterrupt
        copy(path, target)

    monkeypatch.setattr(shutil, "copyfile", interrupted)
    with pytest.raises(KeyboardInterrupt):
        hf.extend_checkpoint(source, NEW, out)
    assert list(beside.iterdir()) == [source]


def set_config(**settings):
    def change(source):
        path = source / "config.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | settings))

    return change


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda source: (source / "model.safetensors").unlink(), "has no model.safetensors"),
        (lambda source: add(source, "model.safetensors"), "is damaged"),
        (lambda source: (source / "tokenizer.json").write_text("{"), "not valid JSON"),
        (set_config(max_position_embeddings=20), "hold no table"),
        (set_config(model_type="homemade"), "unknown"),
        (set_config(auto_map={"AutoModel": "mine.Model"}), "unknown"),
    ],
)
def test_a_broken_source_is_explained_and_leaves_nothing(spoil, message, source, out):
    spoil(source)
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        hf.extend_checkpoint(source, NEW, out)
    assert list(source.parent.iterdir()) == [source]


def test_a_flat_config_whose_text_part_is_made_on_loading(source, out):
    rope = {"type": "mrope", "mrope_section": [2, 1, 1]}
    flat = {"model_type": "qwen2_vl", "max_position_embeddings": OLD, "rope_scaling": rope}
    sizes = {**SIZES, "hidden_size": 16, "num_key_value_heads": 2, "vision_config": {"depth": 1}}
    (source / "config.json").write_text(json.dumps(flat | sizes))
    hf.extend_checkpoint(source, NEW, out)
    text = transformers.AutoConfig.from_pretrained(out).text_config
    assert text.max_position_embeddings == NEW
    assert text.rope_parameters["factor"] == NEW / OLD
    assert (out / "model.safetensors").read_bytes() == (source / "model.safetensors").read_bytes()
