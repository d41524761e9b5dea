"""What an extension did and what it costs, in English and Chinese. Figures come from records."""

from collections.abc import Iterator
from statistics import mean
from typing import TYPE_CHECKING, Any

from posenc.experiments.records import load_record

if TYPE_CHECKING:
    from posenc.hf.extension.plan import Extension

WORDS = {
    "tokens": (
        "Extended from {old:,} to {new:,} tokens, by method {method}.",
        "已从 {old:,} 个词元扩展到 {new:,} 个，方法是 {method}。",
    ),
    "grid": (
        "Extended from {old} to {new} pixels a side, by interpolating the grid of positions. Rows "
        "for tokens such as [CLS] are kept.\nThe grid has {times:.1f} times the patches, so "
        "attention does {work:.1f} times the work. Outputs change, and many models then refuse "
        "images of the old size.\nFine-tuning: advised, as ViT does at a new resolution. We have "
        "not measured accuracy without it.",
        "已对位置网格插值，图像边长从 {old} 像素扩展到 {new} 像素，[CLS] 等词元的位置编码不变。\n"
        "网格的图像块数变为 {times:.1f} 倍，注意力的计算量变为 {work:.1f} 倍。"
        "输出会改变，不少模型也不再接受原尺寸的图像。\n"
        "微调：建议微调，ViT 换分辨率时也是这样做的。不微调的准确率我们没有测过。",
    ),
    "waves": (
        "The new rows continue the waves in the trained table.",
        "新增的行顺着原位置表里的波形往后延伸。",
    ),
    "tile": ("The new rows repeat the trained table.", "新增的行循环复制原位置表。"),
    "hierarchical": (
        "Each new row mixes trained ones, by Su Jianlin's hierarchical decomposition.",
        "新增的行由原有的行组合而成，即苏剑林的层次分解。",
    ),
    "interpolate": ("The trained table is stretched.", "原位置表经线性插值拉长。"),
    "extrapolate": ("Positions go on by the same formula.", "新位置沿用原来的公式，不做缩放。"),
    "yarn": (
        "RoPE's low frequencies are slowed, and attention is sharpened.",
        "RoPE 高频外推、低频内插，并调整注意力的温度系数。",
    ),
    "linear": ("All of RoPE's frequencies are slowed alike.", "RoPE 的所有频率按同一比例降低。"),
    "ntk": ("RoPE's base is raised.", "RoPE 的底数已调大。"),
    "dynamic": (
        "RoPE's base rises once a text passes the trained length, so the config keeps that length.",
        "文本超过训练长度后，RoPE 的底数才随之增大，所以配置里仍写训练长度。",
    ),
    "same": ("Outputs up to the trained length are unchanged.", "训练长度以内的输出完全不变。"),
    "changed": ("Outputs change for short texts too.", "短文本的输出也会改变。"),
    "work": (
        "At the new length, full attention does {work:.1f} times the work.",
        "用满新长度时，全注意力的计算量是原来的 {work:.1f} 倍。",
    ),
    "measured": (
        "Loss at twice the length without fine-tuning, in bits per token (lower is better):",
        "长度加倍、不微调时测得的损失（比特/词元，越低越好）：",
    ),
    "long": (
        "  {model}: {bits:.2f}, against {windows:.2f} in separate windows of the old length",
        "  {model}：{bits:.2f}；按原长度分段读是 {windows:.2f}",
    ),
    "short": (
        "    short texts went from {before:.2f} to {after:.2f}",
        "    短文本从 {before:.2f} 变为 {after:.2f}",
    ),
    "advice for kept rows": (
        "Fine-tuning: needed. Without it, cutting a long text into windows did better. A model "
        "like GPT-2 writes nonsense past its old length; method interpolate kept it working.",
        "微调：需要。不微调的话，把长文本分段读效果更好。"
        "GPT-2 这类生成模型一超过原长度就语无伦次，改用 interpolate 方法则仍然可用。",
    ),
    "advice for interpolate": (
        "Fine-tuning: needed for a model like BERT, which gets much worse at every length. One "
        "like GPT-2 was usable without it at twice the length.",
        "微调：BERT 这类模型在各个长度上都明显变差，必须微调。"
        "GPT-2 这类生成模型在两倍长度下，不微调也能用。",
    ),
    "advice for linear": (
        "Fine-tuning: needed. Without it, method yarn did much better.",
        "微调：需要。不打算微调的话，yarn 方法好得多。",
    ),
    "advice for scaling": (
        "Fine-tuning: not needed to keep the loss low at twice the length; we have not measured "
        "further. A low loss does not show that far text is used: check with `posenc measure`.",
        "微调：两倍长度下不微调，损失也不会明显上升；更长的情况我们没有测过。"
        "损失低不代表模型用得上远处的内容，请用 `posenc measure` 检验。",
    ),
    "advice for extrapolate": (
        "Fine-tuning: expect to need it, unless every layer that uses position has a sliding "
        "window no longer than the trained length.",
        "微调：多半需要，除非用到位置的每一层都有滑动窗口，且窗口不超过训练长度。",
    ),
    "other_parts": ("Parts that keep their length: {names}", "以下部分的长度不变：{names}"),
    "mended": ("Changed to match: {names}", "已同步修改：{names}"),
    "left_out": (
        "Left out, since they keep the old length: {names}",
        "以下内容仍是旧长度，没有复制：{names}",
    ),
    "saved": ("Saved to {out}", "已保存到 {out}"),
}
KEEP_OLD_OUTPUTS = ("waves", "tile", "hierarchical", "extrapolate", "dynamic")

Line = tuple[str, dict[str, Any]]


def describe(extension: "Extension", language: str) -> str:
    lines = _lines(extension)
    return "\n".join(WORDS[key][language == "zh"].format(**values) for key, values in lines)


def _lines(extension: "Extension") -> Iterator[Line]:
    method, times = extension.method, extension.length / extension.old_length
    lengths = {"old": extension.old_length, "new": extension.length}
    if extension.kind == "grid":
        yield "grid", {**lengths, "times": times**2, "work": times**4}
    else:
        yield "tokens", {**lengths, "method": method}
        yield method, {}
        yield "same" if method in KEEP_OLD_OUTPUTS else "changed", {}
        yield "work", {"work": times**2}
        if method == "extrapolate":
            yield "advice for extrapolate", {}
        else:
            yield "measured", {}
            yield from _rope_costs(method) if extension.kind == "rotary" else _table_costs(method)
    for field in ("other_parts", "mended", "left_out"):
        if names := getattr(extension, field):
            yield field, {"names": ", ".join(names)}
    if extension.out is not None:
        yield "saved", {"out": extension.out}


def _table_costs(method: str) -> Iterator[Line]:
    for name, runs in load_record("extension")["results"].items():
        run = runs["2x"]
        bits, windows = run["bits"][method]["all"], run["windows"]["all"]
        yield "long", {"model": name.split("/")[1], "bits": bits, "windows": windows}
        if method == "interpolate":
            yield "short", {"before": windows, "after": run["windows, interpolated"]["all"]}
    yield "advice for interpolate" if method == "interpolate" else "advice for kept rows", {}


def _rope_costs(method: str) -> Iterator[Line]:
    run = load_record("long-context")["results"]
    half, bits = len(run["second_half_alone"]), run["bits"][method]
    unscaled = run["bits"]["none"][:half]
    windows = mean(unscaled + run["second_half_alone"])
    yield "long", {"model": run["model"].split("/")[1], "bits": mean(bits), "windows": windows}
    if method not in KEEP_OLD_OUTPUTS:
        yield "short", {"before": mean(unscaled), "after": mean(bits[:half])}
    yield "advice for linear" if method == "linear" else "advice for scaling", {}
