"""Healthy text of any length."""

import random

ENGLISH = (
    "the a checkout page cache server image report slow failed returned because after before while users "
    "deploy queue worker timeout retry header cookie redirect form field mobile layout script font index"
)
JAPANESE = (
    "東京 の 天気 は 明日 から 変わり 会議 で 予算 を 決め 駅 に 新しい 店 が でき 海 山 川 へ 行く 本 読む"
)


def prose(size, seed=0, words=ENGLISH):
    chance, space, stop = random.Random(seed), *((" ", ". ") if words.isascii() else ("", "。"))
    text = ""
    while len(text) < size:
        text += space.join(chance.choices(words.split(), k=chance.randint(6, 16))) + stop
    return text
