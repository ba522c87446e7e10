import keras
import tensorflow as tf
from numbers_of import rows

# After this op, a forked process would hang in its first one.
ONE = tf.reduce_sum(tf.ones([1], tf.float64))


def repeated():
    dataset = tf.data.Dataset.from_tensor_slices(rows(0, 200)).shuffle(200).repeat()
    return dataset.batch(16).map(lambda features, labels: (features * ONE, labels))


class Rows(keras.utils.PyDataset):
    def __len__(self):
        return 10

    def __getitem__(self, index):
        return rows(20 * index, 20 * index + 20)


def py_dataset():
    return Rows(workers=2)
