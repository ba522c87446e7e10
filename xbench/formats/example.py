"""`tf.train.Example` messages, through protobuf alone."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from xbench.records import Matrix
from xbench.scenarios.stream.workload import Feature


def _example_class() -> Any:
    """Declare the message in a pool of our own, where it can't clash with TensorFlow's."""
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")
    feature = file.message_type.add(name="Feature")
    feature.oneof_decl.add(name="kind")
    kinds = {"bytes": field.TYPE_BYTES, "float": field.TYPE_FLOAT, "int64": field.TYPE_INT64}
    for number, (kind, scalar) in enumerate(kinds.items(), 1):
        values = file.message_type.add(name=f"{kind}List")
        values.field.add(name="value", number=1, type=scalar, label=field.LABEL_REPEATED)
        feature.field.add(name=f"{kind}_list", number=number, type_name=f".{kind}List", oneof_index=0)
    features = file.message_type.add(name="Features")
    entry = features.nested_type.add(name="FeatureEntry", options=descriptor_pb2.MessageOptions(map_entry=True))
    entry.field.add(name="key", number=1, type=field.TYPE_STRING)
    entry.field.add(name="value", number=2, type_name=".Feature")
    features.field.add(name="feature", number=1, type_name=".Features.FeatureEntry", label=field.LABEL_REPEATED)
    file.message_type.add(name="Example").field.add(name="features", number=1, type_name=".Features")
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))


Example = _example_class()


def parse(records: Sequence[bytes], features: Sequence[Feature]) -> tuple[Matrix, list[list[bytes]]]:
    """Serialised examples as a matrix and text columns."""
    found = [Example.FromString(record).features.feature for record in records]
    numbers = np.empty((len(records), sum(f.length for f in features if f.type != "bytes")), np.float32)
    texts, at = [], 0
    for feature in features:
        name, length = feature.name, feature.length
        if feature.type == "bytes":
            texts.append([(each[name].bytes_list.value or (b"",))[0] for each in found])
            continue
        if feature.type == "float":
            missing = [math.nan] * length
            numbers[:, at : at + length] = [each[name].float_list.value[:] or missing for each in found]
        else:
            numbers[:, at : at + length] = np.array([each[name].int64_list.value[:] for each in found], np.int64)
        at += length
    return numbers, texts


def serialise(numbers: Sequence[float], texts: Sequence[bytes], features: Sequence[Feature]) -> bytes:
    """One row of what `parse` returns, as a message."""
    example, cells, at = Example(), iter(texts), 0
    for feature in features:
        slot = example.features.feature[feature.name]
        if feature.type == "bytes":
            slot.bytes_list.value.append(next(cells))
            continue
        values = numbers[at : at + feature.length]
        at += feature.length
        if feature.type == "float":
            slot.float_list.value.extend(values)
        else:
            slot.int64_list.value.extend(map(int, values))
    return bytes(example.SerializeToString(deterministic=True))
