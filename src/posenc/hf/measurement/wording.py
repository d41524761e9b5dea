"""What a measurement says, in English and in Chinese."""

from posenc import validate
from posenc.hf.inspection.words import LANGUAGES

WORDING = {
    "trained": ("Trained length: {}. Hard limit: {}.", "训练长度：{}。硬上限：{}。"),
    "unknown": ("unknown", "未知"),
    "no limit": ("none known", "未发现"),
    "text": ("Text: {}", "文本：{}"),
    "own text": (
        "the King James Bible, from the Book of Ruth",
        "英文钦定本《圣经》，从《路得记》起",
    ),
    "untested": (
        "These lengths stop short of the trained length; give longer ones to test it.",
        "这些长度还没达到训练长度；想测到那里，请指定更大的长度。",
    ),
    "causal": (
        "Loss by position, in bits per token (lower is better)",
        "各位置的损失（比特/词元，越低越好）",
    ),
    "masked": (
        "Loss on masked tokens by position, in bits (lower is better)",
        "各位置上掩码词元的损失（比特，越低越好）",
    ),
    "position": ("position", "位置"),
    "bits": ("loss, bits", "损失（比特）"),
    "of length": ("{:,} tokens", "长度 {:,}"),
    "control": ("control", "对照"),
    "gap": ("gap", "差值"),
    "trained length": ("trained length", "训练长度"),
    "about control": (
        "The control reads the same tokens {:,} at a time, so a hard page raises both "
        "columns, and only position or context can open a gap.",
        "对照组读同样的词元，但每次只读 {:,} 个，所以差值来自位置和上下文，与文本难易无关。",
    ),
    "breaks": (
        "From position {:,} on, the loss stays over {} bits above the control.",
        "从位置 {:,} 起，损失一直比对照高出 {} 比特以上。",
    ),
    "holds": (
        "At the end of {:,} tokens, the loss is at most {} bits above the control.",
        "读到第 {:,} 个词元时，损失比对照高出不超过 {} 比特。",
    ),
    "guesses": (
        "CONTROL FAILED: even on a short text the model does little better than a blind guess "
        "({:.1f} bits), so this table says nothing about length. Is its head trained?",
        "对照未通过：即使文本很短，模型也不比瞎猜（{:.1f} 比特）好多少，这张表说明不了长度的影响。"
        "请检查输出层是否训练过。",
    ),
    "passkey": (
        "Passkeys recalled, by length and by the key's depth (0% is the start)",
        "密码检索（passkey）：各长度、各深度的答对次数（深度 0% 是开头）",
    ),
    "length": ("length", "长度"),
    "depth": ("depth of the key", "密码所在深度"),
    "recall": ("passkeys recalled", "密码检索的答对次数"),
    "controls": (
        "Controls at {length:,} tokens: {short}/{of} with the key, {absent}/{of} without it.",
        "短文本对照（{length:,} 个词元）：含密码时答对 {short}/{of}，不含时答对 {absent}/{of}。",
    ),
    "too hard": (
        "CONTROL FAILED: the model misses the key even in a short prompt, so a miss in a long one "
        "says nothing about length.",
        "对照未通过：提示词很短时模型也检索不出密码，所以长文本上答错，不能归咎于长度。",
    ),
    "leaks": (
        "CONTROL FAILED: the model gave a key that was not in the prompt, so a hit proves nothing.",
        "对照未通过：提示词里没有密码，模型也答对了，所以答对不代表它检索出了密码。",
    ),
    "failed": ("{} (control failed)", "{}（对照未通过）"),
    "no room": ("Too short to hold a key: {}.", "以下长度放不下密码：{}。"),
    "alt": (
        "Loss by position and passkey recall; the tables above give the numbers.",
        "各位置的损失和密码检索结果，数值见上表。",
    ),
}


def words_in(language: str) -> dict[str, str]:
    index = LANGUAGES.index(validate.one_of("language", language, LANGUAGES))
    return {key: both[index] for key, both in WORDING.items()}
