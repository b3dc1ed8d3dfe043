import pytest

from synthcore.builtin.prompted.replies import fault, match_choice, unwrap

TEXT = "My bag is lost"


@pytest.mark.parametrize(
    "reply",
    [
        "{}",
        "Sure! Here is a paraphrase: {}",
        'Sure! Here’s the rewritten text:\n\n"{}"',
        "Sure! Here is another way to put it:\n{}",
        "Certainly! I'd be glad to help. Here you go:\n{}",
        "Of course!\n\n{}",
        "Here is the translated text in English:\n\n“{}”",
        "**Paraphrase:** {}",
        "Rewritten text: {}\n\nLet me know if you want another!",
        "{}\n(Note: I kept the tone.)",
        '"I lost it" can be rephrased as:\n\n"{}"',
        "Here are three options:\n1. {}\n2. They lost my bag",
        "<text>{}</text>\n\n<text>Another</text>",
        "<text>{}",
        "{}</text> and so on",
        "<revised_text>{}</revised_text>",
        "```text\n{}\n```",
        "<think>Perhaps <text>this</text>?</think>\n{}",
        '"{}',
    ],
)
def test_wrappers_come_off(reply):
    assert unwrap(reply.format(TEXT), "I lost it") == TEXT


@pytest.mark.parametrize(
    "text",
    [
        "Sure, lose my bag again",
        "Here is the thing: you lost my bag",
        "Of course! Another delay.",
        '"Soon" they said, "very soon"',
        "I can't help but love this crew <3",
        "Sorry, I cannot get through on the phone",
        "I can't create an account",
        "1.5 hours late",
    ],
)
def test_real_texts_stay_whole(text):
    assert (unwrap(text, "Other"), fault(text, "Other")) == (text, None)


@pytest.mark.parametrize(
    "text",
    ['"Quoted"', "Review: fine", "- one\n- two", "Good\nNote: slow", "As an AI course, it is weak"],
)
def test_what_the_source_has_is_part_of_the_text(text):
    assert (unwrap(text, text), fault(text, text)) == (text, None)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("Sure! Here is a paraphrase:", "empty"),
        ("<text></text>", "empty"),
        ("I’m sorry, but I can’t help with that.", "refused"),
        ("I cannot create explicit content.", "refused"),
        ("As an AI, I have no bags.", "refused"),
        ("Lost \ufffd", "garbled"),
        ("Lost \ud83d", "garbled"),
        ("<think>The user wants", "empty"),
        ("Lost <thinking>Is that", "garbled"),
        ("Lost <|im_end|> again", "garbled"),
        ("I am here to assist you with your queries.", "chat"),
        ("The original text is about a bag.", "about the task"),
        ("My bag is lost\n\nKeep in mind that tone differs.", "extra lines"),
    ],
)
def test_unusable_replies_have_a_reason(reply, reason):
    assert fault(unwrap(reply, TEXT), TEXT) == reason


@pytest.mark.parametrize(
    ("reply", "choice"),
    [
        ('- "Spam".', "spam"),
        ("It is not spam", "not spam"),
        ("Either spam or not spam", None),
        ("spammy", None),
        ("👍", "👍"),
        ("-1", "-1"),
        ('"1"', "1"),
        ('"-1".', "-1"),
    ],
)
def test_a_reply_names_exactly_one_choice(reply, choice):
    assert match_choice(reply, ["spam", "not spam", "👍", "-1", "1"]) == choice
