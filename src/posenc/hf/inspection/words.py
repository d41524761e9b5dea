"""Every phrase of a report, in English and Chinese, and where the book explains each scheme."""

LANGUAGES = ("en", "zh")

SECTIONS = {
    "learned": "learned-table",
    "sinusoidal": "sinusoidal-formula",
    "rotary": "rotary-formula",
    "alibi": "biases-alibi",
    "t5": "biases-t5",
    "shaw": "shaw-formula",
    "transformer-xl": "biases-xl",
    "window": "biases-swin",
    "deberta": "biases-xl",
    "convolution": "api-input",
    "none": "why-position-causal",
    "learned grid": "grids-learned",
    "sinusoidal grid": "grids-axes",
    "rotary grid": "rotary-axial",
    "linear": "long-context-linear",
    "dynamic": "long-context-dynamic",
    "yarn": "long-context-yarn",
    "llama3": "long-context-llama",
    "longrope": "long-context-longrope",
    "proportional": "rotary-partial",
}
SCALINGS = {
    "LinearScaling": "linear",
    "NTKScaling": "ntk",
    "DynamicNTKScaling": "dynamic",
    "YaRNScaling": "yarn",
    "Llama3Scaling": "llama3",
    "LongRoPEScaling": "longrope",
    "ProportionalScaling": "proportional",
}
KINDS = {
    "learned": ("Learned table", "可学习的位置嵌入表"),
    "sinusoidal": ("Sinusoids", "正弦位置编码"),
    "rotary": ("RoPE", "旋转位置编码（RoPE）"),
    "alibi": ("ALiBi", "ALiBi"),
    "t5": ("T5's bucketed bias", "T5 分桶偏置"),
    "shaw": ("Shaw's relative embeddings", "Shaw 相对位置嵌入"),
    "transformer-xl": ("Transformer-XL's relative terms", "Transformer-XL 相对位置编码"),
    "window": ("2D relative bias, as in Swin", "二维相对位置偏置（Swin 式）"),
    "deberta": ("DeBERTa's disentangled attention", "DeBERTa 解耦注意力"),
    "convolution": ("Convolution over neighbours", "卷积位置编码"),
    "none": ("No encoding (NoPE)", "无位置编码（NoPE）"),
    "no attention": (
        "No encoding: recurrent, linear or convolutional",
        "无位置编码：循环、线性或卷积结构",
    ),
    "unknown": ("Unknown", "未知"),
}
PARTS = {
    "text": ("Text", "文本"),
    "encoder": ("Encoder", "编码器"),
    "decoder": ("Decoder", "解码器"),
    "vision": ("Vision", "视觉"),
    "audio": ("Audio", "音频"),
    "backbone": ("Backbone", "主干网络"),
    "model": ("Model", "模型"),
    "other": ("Outside the towers", "各塔之外"),
}
UNITS = {
    "tokens": ("{} tokens", "{} 个词元"),
    "pixels": ("{} pixels a side", "边长 {} 像素"),
    "frames": ("{} frames", "{} 帧"),
    "samples": ("{} samples", "{} 个采样点"),
}
SETTINGS = {
    "base": ("base {}", "底数 {}"),
    "layout": ("{} layout", "{} 布局"),
    "share": ("{} of each head rotated", "每个头 {} 的维度参与旋转"),
    "sections": ("time, height and width get {} pairs", "时间、高、宽各占 {} 组分量"),
    "scaling": ("{} scaling", "缩放方式 {}"),
    "window": ("window of {}", "滑动窗口 {}"),
    "chunk": ("chunks of {}", "按 {} 个词元分块"),
    "buckets": ("{} buckets", "{} 个桶"),
    "max_distance": ("distances up to {}", "最大距离 {}"),
    "left": ("up to {} back", "向前最多 {}"),
    "right": ("up to {} ahead", "向后最多 {}"),
    "heads": ("a slope for each of {} heads", "{} 个头各有斜率"),
    "side": ("windows {} patches a side", "窗口边长 {} 个图像块"),
    "kernel": ("kernel of {}", "卷积核大小 {}"),
    "patch": ("patch size {}", "图像块边长 {}"),
}
REASONS = {
    "no type": ("the config has no model_type{}", "配置里没有 model_type{}"),
    "unlisted": ("the family '{}' has not been checked", "尚未核对过“{}”这一模型系列"),
    "own code": (
        "auto_map names the repository's own code ({}), which is never run here",
        "auto_map 指向仓库自带的代码（{}），这里不会运行它",
    ),
    "switch": ("the setting {} has not been checked", "尚未核对过 {} 这一设置"),
    "rope": ("its RoPE settings cannot be read: {}", "无法读取它的 RoPE 设置：{}"),
    "unidentified": (
        "something else here can tell order, and has not been identified{}",
        "还有其他结构能分辨顺序，但尚未识别{}",
    ),
    "outside": (
        "what joins the towers may add positions of its own{}",
        "连接各塔的部分可能另加了位置信息{}",
    ),
    "rebuilt": (
        "the model builds this tower its own way, which has not been checked{}",
        "该模型用自己的方式搭建这座塔，尚未核对{}",
    ),
}
SOURCES = {
    "config": ("{}, by the config", "{}（据配置）"),
    "tokenizer": ("{}, by the tokenizer", "{}（据分词器）"),
    "sentence-transformers": (
        "{}, where sentence-transformers cuts a text",
        "{}（sentence-transformers 在此截断）",
    ),
    "extend": ("{}, before posenc extend", "{}（posenc extend 之前）"),
}
# What happens past the trained length. The first that applies is said.
PAST_TRAINING = {
    "scaled": (
        "No error, but the scaling was not made for it, and quality usually drops.",
        "不报错，但已超出缩放的设计范围，效果通常会下降。",
    ),
    "resized": ("No error: the table is resized to fit.", "不报错：位置嵌入表会缩放到相应大小。"),
    "learned": (
        "It runs up to the hard limit, on rows that may have had little training.",
        "不超过硬上限就仍能运行，但超出部分的位置嵌入可能没有得到充分训练。",
    ),
    "rotary": (
        "No error, but RoPE meets unseen angles, and without scaling quality usually collapses.",
        "不报错，但 RoPE 会遇到没见过的角度，不做缩放的话效果通常急剧变差。",
    ),
    "sinusoidal": (
        "No error, but the model has never seen these positions.",
        "不报错，但模型从没见过这些位置。",
    ),
    "alibi": (
        "No error. Far tokens count for little, so quality usually holds for a while.",
        "不报错。远处词元的权重很小，所以效果通常还能保持一段。",
    ),
    "t5": (
        "No error. Far tokens share the last bucket, and quality usually fades slowly.",
        "不报错。远处的词元共用最后一个桶，效果通常缓慢下降。",
    ),
    "other": ("No error, but quality is not assured.", "不报错，但效果没有保证。"),
}
PHRASES = {
    "at input": ("{}, at the input", "{}，作用于输入"),
    "in all": ("{}, in all {} layers", "{}，全部 {} 层"),
    "in one": ("{}, in layer {}", "{}，第 {} 层"),
    "in some": ("{}, in layers {}", "{}，第 {} 层"),
    "because": ("{}: {}", "{}：{}"),
    "tower": ("{} ({})", "{}（{}）"),
    "see": ("In the book: ", "参见本书："),
    "comma": (", ", "，"),
    "list comma": (", ", "、"),
    "window": ("Sliding window of {}", "滑动窗口 {}"),
    "no scaling": ("no scaling", "未缩放"),
    "unknown window": ("window unknown", "窗口未知"),
    "trained": ("Trained length: {}", "训练长度：{}"),
    "original": ("Original length: {}", "原始训练长度：{}"),
    "scaled": ("Scaled length: {}", "缩放后长度：{}"),
    "limit": ("Hard limit: {}", "硬上限：{}"),
    "past": ("Past it: {}", "超出后：{}"),
    "not stated": ("not stated", "未注明"),
    "none": ("none", "无"),
    "unknown": ("unknown", "未知"),
    "error": ("An error.", "报错。"),
    "exact": (" Much smaller inputs fail too.", "输入明显更小时也会报错。"),
    "cropped": (" What does not fill a patch is dropped.", "凑不满一块的部分会直接丢弃。"),
    "interpolates": (
        " With interpolate_pos_encoding=True, other sizes run.",
        "传入 interpolate_pos_encoding=True 即可使用其他尺寸。",
    ),
    "defaults": (
        "* The family's default: the config does not say.",
        "* 配置未注明，取该系列的默认值。",
    ),
    "pair": ("pair of dimensions", "第几组分量"),
    "wavelength": ("wavelength (tokens)", "波长（词元）"),
    "unscaled": ("before scaling", "缩放前"),
    "trained line": ("trained length", "训练长度"),
    "head": ("head", "注意力头"),
    "slope": ("slope", "斜率"),
    "offset": ("key position − query position", "键的位置 − 查询的位置"),
    "bucket": ("bucket", "桶"),
    "row": ("row of the table", "表的行号"),
    "dimension": ("dimension", "维度"),
    "value": ("value", "取值"),
}
