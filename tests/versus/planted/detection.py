"""A detection loader: images of different sizes, and a dict of boxes for each, collated by tuple(zip(*batch))."""

import numpy as np

N = 301


def sample(i, size=None, count=None):
    g = np.random.default_rng(i)
    h, w = size or g.integers(32, 64, 2)
    n = g.integers(0, 6) if count is None else count
    low = g.random((n, 2)) * [w / 2, h / 2]
    boxes = np.hstack([low, low + 2 + g.random((n, 2)) * [w / 3, h / 3]]).astype(np.float32)
    return g.random((3, h, w), np.float32), {"boxes": boxes, "labels": g.integers(1, 20, n), "image_id": i}


def loader(
    change=lambda image, target: (image, target),
    size=4,
    collate=lambda b: tuple(zip(*b, strict=False)),
    keep=lambda t: True,
    **options,
):
    samples = [change(*sample(int(i), **options)) for i in np.random.permutation(N)]
    samples = [each for each in samples if keep(each[1])]
    for start in range(0, len(samples), size):
        yield collate(samples[start : start + size])


def flip(boxes_too):
    def change(image, target):
        if np.random.random() < 0.5:
            image = image[..., ::-1].copy()
            if boxes_too:
                target["boxes"][:, [0, 2]] = image.shape[2] - target["boxes"][:, [2, 0]]
        return image, target

    return change


def with_boxes(change):
    return loader(lambda image, t: (image, {**t, "boxes": change(t["boxes"])}))


def reference():
    return loader()


def honest_lists():
    return loader(collate=lambda b: ([x for x, _ in b], [t for _, t in b]))


def honest_batch_2():
    return loader(size=2)


def boxes_xywh():
    return with_boxes(lambda b: np.hstack([b[:, :2], b[:, 2:] - b[:, :2]]))


def boxes_yx():
    return with_boxes(lambda b: b[:, [1, 0, 3, 2]])


def labels_from_zero():
    return loader(lambda image, t: (image, {**t, "labels": t["labels"] - 1}))


def empty_images_dropped():
    return loader(keep=lambda t: len(t["labels"]))


def targets_misaligned():
    return loader(collate=lambda b: ([x for x, _ in b], [t for _, t in b][::-1]))


def flipped():
    return loader(flip(True))


def flipped_honest():
    return loader(flip(True))


def flipped_boxes_forgotten():
    return loader(flip(False))


def honest_padded():
    """As tf.data's padded_batch gives it."""

    def stack(arrays):
        shape = np.max([a.shape for a in arrays], axis=0)
        return np.stack([np.pad(a, [(0, n - m) for n, m in zip(shape, a.shape, strict=False)]) for a in arrays])

    return loader(
        collate=lambda b: (
            stack([x for x, _ in b]),
            {
                "boxes": stack([t["boxes"] for _, t in b]),
                "labels": stack([t["labels"] for _, t in b]),
                "image_id": np.array([t["image_id"] for _, t in b]),
            },
        )
    )


def fixed(**options):
    for start in range(0, N, 4):
        yield [sample(i, size=(16, 16), **options) for i in range(start, min(N, start + 4))]


def same_size():
    return (tuple(zip(*b, strict=False)) for b in fixed())


def yolo(broken=False):
    """One table of boxes for the batch, with the image's index in its first column."""
    for b in fixed():
        table = np.vstack(
            [np.column_stack([np.full(len(t["labels"]), k), t["labels"], t["boxes"]]) for k, (_, t) in enumerate(b)]
        )
        yield np.stack([x for x, _ in b]), table * (not broken), tuple(f"{t['image_id']}.jpg" for _, t in b)


def yolo_boxes_zeroed():
    return yolo(True)


class Nested:
    def __init__(self, tensors, mask):
        self.tensors, self.mask = tensors, mask


def nested(scale=1):
    """DETR's: the images come in a plain class."""
    return (
        (Nested(scale * np.stack([x for x, _ in b]), np.zeros((len(b), 16, 16), bool)), tuple(t for _, t in b))
        for b in fixed()
    )


def nested_255():
    return nested(255)
