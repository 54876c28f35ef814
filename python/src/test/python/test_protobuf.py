import random

import pytest
from google.protobuf.descriptor_pb2 import SourceCodeInfo, UninterpretedOption

from glasshive_worker.protobuf import Message, number, numbers, text


@pytest.mark.parametrize("bits", range(1, 64, 2))
def test_the_codec_agrees_with_the_protobuf_library(bits):
    draw = random.Random(bits)
    value = draw.randrange(-(1 << bits), 1 << bits)
    words = "".join(draw.choices("aé漢\0", k=bits * 3))
    path = [draw.randrange(-(1 << 31), 1 << 31) >> draw.randrange(32) for _ in range(bits)]

    option = UninterpretedOption(identifier_value=words, negative_int_value=value)
    assert text(3, words) + number(5, value) == option.SerializeToString()
    # A field of a kind that no header has is passed over.
    option.double_value = 0.5
    read = Message(option.SerializeToString())
    assert (read.text(3), read.number(5), read.number(4)) == (words, value, 0)

    packed = SourceCodeInfo.Location(path=path).SerializeToString()
    assert numbers(1, path) == packed
    assert Message(packed).numbers(1) == path
