"""Text in any script."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etabli.data.encoders.blocks import TextBlock
from etabli.data.encoders.words import TOKENISERS, words_in_any_script


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("यह दाल, दिल!", ["यह", "दाल", "दिल", "!"]),
        ("ดีมาก", ["ดี", "ม", "า", "ก", "ดีม", "มา", "าก", "ดีมา", "มาก"]),
        ("不好 ok", ["不", "好", "不好", "ok"]),
        ("جَمِيل جدا", ["جَمِيل", "جميل", "جدا"]),
        ("so👍🏽❤️ 🇫🇷 👩‍🔬©", ["so", "👍", "❤", "🇫🇷", "👩‍🔬"]),
    ],
)
def test_words(text, words):
    assert words_in_any_script(text) == words


@given(st.text(st.characters(max_codepoint=0x17F)))
def test_latin_text_has_the_words_that_it_had(text):
    assert words_in_any_script(text) == TOKENISERS[1](text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("good", "bad", "others", "space"),
    [
        ("दिल", "दाल", "आज फिर यह हम सब कल", " "),
        ("อร่อย", "ผิดหวัง", "ร้าน กาแฟ วันนี้ โต๊ะ อาหาร มาก", ""),
        ("上海", "海上", "今天 我们 东西 服务 非常 觉得", ""),
        ("جميل", "سيء", "هذا اليوم كان جدا مكان طعام", " "),
        ("🎉", "💔", "📦 🚚 🏠 🕐 🛒 📞", ""),
    ],
)
def test_it_is_found_to_be_text_and_is_learnt(study, good, bad, others, space):
    rng, moods = np.random.default_rng(0), np.resize(["good", "bad"], 120)
    lines = [[good if mood == "good" else bad, *rng.choice(others.split(), 4)] for mood in moods]
    reviews = [space.join(rng.permutation(line)) for line in lines]
    rows = pd.DataFrame({"review": reviews, "items": rng.integers(1, 9, 120), "mood": moods})
    assert study(rows, "mood", "logistic_regression").run().best["test"]["roc_auc"] > 0.95


def test_a_stored_model_keeps_its_tokeniser():
    block, new = TextBlock(pd.Series(["द ल", "ok"]), 10), pd.Series(["दाल"])
    assert block.transform(new).nnz == 0
    del block.tokeniser  # as in format 1, whose words were cut at each vowel sign
    assert block.transform(new).nnz == 2
