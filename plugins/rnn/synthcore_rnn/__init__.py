"""Recurrent and convolutional text classifiers, and a GloVe encoder."""

from synthcore.contracts import hookimpl
from synthcore_rnn.options import CNN, GRU, LSTM, BiLSTM, Glove, SimpleRNN

__all__ = ["CNN", "GRU", "LSTM", "BiLSTM", "Glove", "SimpleRNN"]

SYNTHCORE_API = 1


@hookimpl
def synthcore_classifiers() -> dict[str, type]:
    return {"rnn": SimpleRNN, "cnn": CNN, "lstm": LSTM, "bilstm": BiLSTM, "gru": GRU}


@hookimpl
def synthcore_encoders() -> dict[str, type]:
    return {"glove": Glove}
