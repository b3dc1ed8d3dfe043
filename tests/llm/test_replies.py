import pytest

from synthcore.builtin.prompted.replies import fault, match_choice, split_list, unwrap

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
        '"{}".',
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


@pytest.mark.parametrize(
    ("reply", "choices", "choice"),
    [
        ("Not spam", ["spam", "not_spam"], "not_spam"),
        ("late delivery.", ["Late-Delivery", "delivery"], "Late-Delivery"),
        ("This isn't really spam", ["spam", "ham"], None),
        ("non-spam", ["spam", "ham"], None),
        ("No, it is ham. It does not sell anything", ["spam", "ham"], "ham"),
        ("no", ["yes", "no"], "no"),
        ("It doesn't give an opinion\n\nham", ["spam", "ham"], "ham"),
        ("Not an advert (ham)", ["spam", "ham"], "ham"),
        ("It is not selling so it is ham", ["spam", "ham"], "ham"),
        ("Spam? No.", ["spam", "ham"], None),
        ("off_topic", ["topic", "chat"], None),
    ],
)
def test_a_denial_is_not_read_as_the_class_that_it_denies(reply, choices, choice):
    assert match_choice(reply, choices) == choice


ITEMS = ["My 2 bags are lost", "Gate 3. No bag, no help", "1.5 hours, and no bag"]


@pytest.mark.parametrize(
    "reply",
    [
        "1. {0}\n2. {1}\n3. {2}",
        '1) "{0}"\n\n2) "{1}"\n\n3) "{2}"\n\nEach keeps the tone. Want more?',
        "Sure! Here are 3 rewrites:\n\n  1. {0}  \r\n  2. {1}  \r\n  3. {2}\nLet me know!",
        "**1.** {0}\n**2.** {1}\n**3.** {2}",
        "1. **Formal:** {0}\n2. **Casual**: {1}\n3. **Short** - {2}",
        "1. {0} *(formal)*\n2. {1} *(casual)*\n3. {2} *(short)*",
        "### Version 1\n{0}\n\n---\n\n### Version 2\n{1}\n\n---\n\n### Version 3\n{2}",
        "**Rewrite 1:** {0}\n**Rewrite 2:** {1}\n**Rewrite 3:** {2}",
        "Option 1 (formal): {0}\nOption 2 (casual): {1}\nOption 3 (short): {2}",
        "[1] {0}\n[2] {1}\n[3] {2}",
        "1 - {0}\n2 - {1}\n3 - {2}",
        "1. {0}\n1. {1}\n1. {2}",
        "1\uff0e{0}\n2\uff0e{1}\n3\uff0e{2}",
        "1、{0}\n2、{1}\n3、{2}",
        "1.{0}\n2.{1}\n3. {2}",
        "Voici trois versions :\n- {0}\n- {1}\n- {2}\n\nBonne journée !",
        "* {0}\n* {1}\n* {2}",
        "<text>{0}</text>\n<text>{1}</text><text>{2}</text>",
        "1. <text>{0}</text>\n2. <text>{1}</text>\n3. <text>{2}</text>",
        "<text>\n1. {0}\n2. {1}\n3. {2}\n</text>",
        "<rewrites><rewrite>{0}</rewrite><rewrite>{1}</rewrite><rewrite>{2}</rewrite></rewrites>",
        '["{0}", "{1}", "{2}"]',
        'Here:\n```json\n{{"original": "x", "rewrites": ["{0}", "{1}", "{2}"]}}\n```',
        '[{{"id": "a", "text": "{0}"}}, {{"id": "b", "text": "{1}"}}, {{"text": "{2}"}}]',
        "Here are the rewrites:\n\n{0}\n\n{1}\n\n{2}\n\nI hope this helps.",
        "<think>1. Plan\n2. Write</think>\n1. {0}\n2. {1}\n3. {2}\n4. One too many",
    ],
)
def test_lists_are_read_as_chat_models_write_them(reply):
    items = split_list(reply.format(*ITEMS), TEXT, 3)
    assert [unwrap(item, TEXT) for item in items] == ITEMS


def test_a_list_may_be_on_one_line():
    assert split_list("Rewrites: 1. Lost 2. Gone (3) Missing", TEXT, 3) == [
        "Lost",
        "Gone",
        "Missing",
    ]


def test_the_parts_of_one_rewrite_are_not_taken_for_rewrites():
    source = "We flew on Monday and the bag did not. Nobody at the desk would look for it. " * 2
    assert split_list("1. Our bag missed the flight.\n2. The desk was no help.", source, 2) == []


def test_items_keep_the_paragraphs_of_their_source():
    reply = "1. Hi\n\nIt broke\n\n2. Hello\n\nIt is broken\n\nThese keep the greeting."
    assert split_list(reply, "Hey\n\nBroken", 2) == ["Hi\n\nIt broke", "Hello\n\nIt is broken"]


@pytest.mark.parametrize("reply", ["It is lost", "It is lost\nPlease help", "Gate 1. Then gate 2."])
def test_a_reply_that_is_no_list_is_one_item(reply):
    assert split_list(reply, TEXT, 3) == [reply]
