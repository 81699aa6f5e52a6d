"""Small model-written files of each layout, with their turns and what must be said of them."""

import pytest

from tests.support.reading import INPUTS, lines, message, read, remarks, said, zipped

pytestmark = pytest.mark.once


def reply(text, *replies):
    return {"message_id": text, "role": "x", "text": text, "replies": list(replies)}


ED = "conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval,tags\n"
CUE = "00:00:01.000 --> 00:00:02.000\n"
TEMPLATED = [
    each.format("Hi\nNote: soon", "Ho")
    for each in (
        "<|im_start|>system\nBe kind<|im_end|>\n"
        "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n{}<|im_end|>",
        "<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\n{}<|eot_id|>"
        "<|start_header_id|>assistant<|end_header_id|>\n\n{}<|eot_id|>",
        "<s>[INST] <<SYS>>\nBe kind\n<</SYS>>\n\n{} [/INST] {} </s>",
        "<|user|>\n{}</s>\n<|assistant|>\n{}</s>\n<|user|>\n",
    )
]
# Each file, its dialogues, and what must be said of it.
KINDS = {
    "alpaca.jsonl": (
        lines(
            {"instruction": "Translate it.", "input": "Hallo", "output": "Hello"},
            {"instruction": "And a third?", "input": "", "history": [["Name two kites.", "Box and delta."]]},
        ),
        [
            "user: Translate it.\nHallo",
            "user: Name two kites. | assistant: Box and delta. | user: And a third?",
        ],
        "",
    ),
    "fenced_and_spaced.csv": ("```\nprompt\nWhy?\n```\u00a0\n", ["user: Why?"], "above the header"),
    "fenced.csv": ("```csv\nprompt,kind\nWhy?,a\n```\n", ["user: Why?"], "above the header"),
    "accents.csv": (
        "id,parent_id,speaker,text\n1,,Zo\u00eb,Hi\n2,1,Zoe\u0308,Ho\n",
        ["Zoë: Hi | Zoë: Ho"],
        "",
    ),
    "alpaca.csv": (
        "instruction,input,history\nAdd one.,7,[]\nWhy?,,\"[['Hi', 'Ho']]\"\n",
        ["user: Add one.\n7", "user: Hi | assistant: Ho | user: Why?"],
        "",
    ),
    "templates.jsonl": (
        lines(*({"dialogue": each} for each in TEMPLATED)),
        ["user: Hi\nNote: soon | assistant: Ho"] * len(TEMPLATED),
        "",
    ),
    "templated-prompts.jsonl": (
        lines(
            {"prompt": "Why?\nAnd how?"},
            {"prompt": "Hi\n<extra_id_1>Assistant\nHo\n<extra_id_1>User\nSo"},
            {"prompt": "[INST] Hi [/INST] Ho [INST] No [/INST]"},
        ),
        [
            "user: Why?\nAnd how?",
            "User: Hi | Assistant: Ho | User: So",
            "user: Hi | assistant: Ho | user: No",
        ],
        "",
    ),
    "responses-api.json": (
        {
            "input": [
                message("user", "Open?"),
                {"type": "reasoning", "summary": [{"text": "Hmm"}]},
                {"type": "function_call", "name": "hours", "arguments": "{}"},
                {"type": "function_call_output", "output": "noon"},
            ]
        },
        ["user: Open? | assistant: [Tool call: hours({})] | tool: noon"],
        "Left out: text in input.summary.text.",
    ),
    "candidates.json": (
        {"turns": [message(*each) | {"turn": 0} for each in [("user", "Hi"), ("bot", "Ho"), ("bot", "Hey")]]},
        ["user: Hi | bot: Ho | bot: Hey"],
        "though they repeat the speaker and the number before them",
    ),
    "chosen.json": (
        {
            "conversation_history": [
                message(role, text, turn=turn, if_chosen=chosen)
                for turn, role, text, chosen in [
                    (0, "user", "Hi", None),
                    (0, "model", "Ho", False),
                    (0, "model", "Hey", True),
                    (1, "user", "So", None),
                    (1, "model", "No", True),
                    (1, "model", "Nay", False),
                ]
            ]
        },
        ["user: Hi | model: Hey | user: So | model: No"],
        "Left out: replies that `if_chosen` didn't choose first (2)",
    ),
    "slack.zip": (
        zipped(
            {"pots/2024-03-04.json": (INPUTS / "slack-day.json").read_text()}
            | dict.fromkeys(["channels.json", "users.json"], '[{"id": "C1"}]')
        ),
        [
            "Al: Is the kiln hot? | Bo: Tea & cake at four | Bo: Not yet.",
            "Al: Is the kiln hot? | Bo: Not yet. | Al: [attachment]",
            "U3: Found it.",
        ],
        "as its thread began earlier: pots/2024-03-04.json, record 5",
    ),
    "totals.csv": (
        "prompt,uses\nSum,2\nWhy?,3\n,\nTotal,5\n,\n",
        ["user: Sum", "user: Why?"],
        "Left out: line 5, a row of totals",
    ),
    "one-chat-among-prompts.json": (
        [{"prompt": each} for each in ["Human: Hi\nAssistant: Ho", "Why?", "How?", "Who?", "When?"]],
        ["user: Human: Hi\nAssistant: Ho", "user: Why?", "user: How?", "user: Who?", "user: When?"],
        "Kept as one prompt, though it holds several messages: Human: Hi Assistant: Ho",
    ),
    "double-spaced.csv": (
        "id,speaker,text\n1,Al,Hi\n\n1,Bo,Ho\n\n1,Al,So\n\n2,Cy,No\n",
        ["Al: Hi | Bo: Ho | Al: So", "Cy: No"],
        "",
    ),
    "colons.json": (
        {"dialogue": "Al: How?\nBo: So.\nStep 1: Boil it\n[Scene: Later]\nThe thing is this: wait\nAl: Oh"},
        ["Al: How? | Bo: So.\nStep 1: Boil it\n[Scene: Later]\nThe thing is this: wait | Al: Oh"],
        "look like a speaker's name: Step 1; [Scene; The thing is this.",
    ),
    "third-name.txt": (
        "Al: Hi\nBo: Ho\nSize: small\nAl: So",
        ["Al: Hi | Bo: Ho | Size: small | Al: So"],
        "Taken as speakers, unless you set them aside: Size.",
    ),
    "ordinals.txt": ("First: Hi\nSecond: Ho\nFirst: So", ["First: Hi | Second: Ho | First: So"], ""),
    "colon-in-a-list.json": (
        {"turns": ["Hi, Bo: free?", "Yes, Al: now"]},
        ["Speaker: Hi, Bo: free? | Friend: Yes, Al: now"],
        "",
    ),
    "phrase-as-a-name.txt": (
        "Al: Hi\nBo: Ho\nMan in the hat: So\nAl: No\nMan in the hat: Go",
        ["Al: Hi | Bo: Ho | Man in the hat: So | Al: No | Man in the hat: Go"],
        "",
    ),
    "digit.txt": ("甲:几岁\n乙:25岁\n甲:好\n乙:再见", ["甲: 几岁 | 乙: 25岁 | 甲: 好 | 乙: 再见"], ""),
    "indented.txt": ("[09:15] Al: Hi\n\t[09:16] Bo: Ho\n", ["Al: Hi | Bo: Ho"], ""),
    "day-in-a-message.txt": (
        "[09:15] Al: On\nFriday, March 8, 2024\n[09:16] Bo: Ho\n",
        ["Al: On\nFriday, March 8, 2024 | Bo: Ho"],
        "",
    ),
    "korean.txt": ("2024. 1. 5. 오전 10:00 - 민수: 안녕\n", ["민수: 안녕"], ""),
    "telegram.txt": ("Al, [05.01.2024 10:00]\nHi\n", ["Al: Hi"], ""),
    "like-slack.jsonl": (
        lines(*({"type": "message", "ts": 1, "conv_id": n, "role": "a", "text": "Hi"} for n in (1, 1, 2))),
        ["a: Hi | a: Hi", "a: Hi"],
        "",
    ),
    "pandas-table.json": (
        {"data": [{"dialogue_id": n, "speaker": "Al", "text": "Hi"} for n in (1, 1, 2)]},
        ["Al: Hi | Al: Hi", "Al: Hi"],
        "",
    ),
    "markdown-table.txt": ("| speaker | text |\n|---|---|\n| Al | Hi |\n", ["Al: Hi"], ""),
    "wide.csv": (
        "speaker_1,turn_1,speaker_2,turn_2,speaker_3,turn_3\nAl,Hi,Al,So,NULL,NULL\nBo,Ho,,nan,,\n",
        ["Al: Hi | Al: So", "Bo: Ho"],
        "",
    ),
    "lists-of-r-and-sql.csv": (
        'id,turns\n1,"c(""Hi, you"", ""Ho"")"\n2,"{""Hi, you"",Ho}"\n',
        ["Speaker: Hi, you | Friend: Ho"] * 2,
        "",
    ),
    "thousands.csv": ('start_ms,speaker,text\n999,Al,Hi\n"1,000",Bo,Ho\n', ["Al: Hi | Bo: Ho"], ""),
    "long-name.vtt": (f"WEBVTT\n\n{CUE}Al: Hi\n\n{CUE}Kim, Bo: Ho\n", ["Al: Hi | Kim, Bo: Ho"], ""),
    "zoom-agenda.txt": (
        "09:15:01 From Al to Everyone:\n\tPlan\n\t10:00 Bo: demo\n\tAl: tea\n",
        ["Al: Plan\n10:00 Bo: demo\nAl: tea"],
        "",
    ),
    "iphone-notice.txt": (
        "[3/4/24, 09:15] Al: \u200eCalls are encrypted.\n[3/4/24, 09:16] Al: Hi\n",
        ["Al: Hi"],
        "Left out: notices",
    ),
    "otter.txt": (
        "Al  0:03\nHi\n\nBo  0:09\nHo\n\nTranscribed by https://otter.ai\n",
        ["Al: Hi | Bo: Ho"],
        "Left out: the line “Transcribed by",
    ),
    "result-and-words.json": (
        {
            "messages": [
                message("user", [{"type": "tool_result", "content": "Noon"}, {"type": "text", "text": "So?"}])
            ]
        },
        ["tool: Noon | user: So?"],
        "",
    ),
    "text-as-an-object.json": (
        {"messages": [message("user", [{"type": "text", "text": {"value": "Hi", "annotations": []}}])]},
        ["user: Hi"],
        "",
    ),
    "other-numbers.csv": (
        "id,speaker,position,line_no,episode,channel,text\n1,Al,9,1,4,A,Hi\n1,Bo,2,2,4,B,Ho\n2,Al,9,1,4,A,So\n",
        ["Al: Hi | Bo: Ho", "Al: So"],
        "",
    ),
    "tweets.csv": (
        "tweet_id,speaker,text,in_response_to_tweet_id\n1,Bo,Ho,3\n2,Al,So,1\n3,Al,Hi,\n",
        ["Al: Hi | Bo: Ho | Al: So"],
        "",
    ),
    "reddit.csv": (
        "id,parent_id,speaker,text\nc,t1_b,Al,So\nb,t3_a,Bo,Ho\na,,Al,Hi\n",
        ["Al: Hi | Bo: Ho | Al: So"],
        "",
    ),
    "ubuntu.log": (
        "[10:01] <al> Hi\n=== cy has joined\n[10:02] <bo> al: Ho\n",
        ["al: Hi | bo: al: Ho"],
        "Left out: notices",
    ),
    "system-first.json": (
        {"turns": [{"speaker": "SYSTEM", "text": "Welcome"}, {"speaker": "USER", "text": "Hi"}]},
        ["SYSTEM: Welcome | USER: Hi"],
        "",
    ),
    "system-role.json": (
        {"turns": [message("user", "Hi"), message("system", "Ho")]},
        ["user: Hi | system: Ho"],
        "",
    ),
    "one-request.json": (
        [message("system", "Be kind"), message("user", [{"type": "text", "text": "Hi"}])],
        ["user: Hi"],
        "",
    ),
    "anthropic.json": (
        {
            "messages": [
                message(
                    "assistant",
                    [
                        {"type": "thinking", "thinking": "Hmm"},
                        {"type": "tool_use", "name": "f", "input": {"a": 1}},
                    ],
                ),
                message("user", [{"type": "tool_result", "content": [{"type": "text", "text": "Noon"}]}]),
            ]
        },
        ['assistant: [Tool call: f({"a": 1})] | tool: Noon'],
        "Left out: text in messages.content.thinking.",
    ),
    "gemini.json": (
        {"contents": [{"role": "user", "parts": [{"text": "Hi"}, "you"]}]},
        ["user: Hi\nyou"],
        "",
    ),
    "tree.jsonl": (
        {"message_tree_id": "t", "prompt": reply("Q", reply("A"), reply("B", reply("C")))},
        ["x: Q | x: A", "x: Q | x: B | x: C"],
        "share their first turns: t (2)",
    ),
    "by-pandas.csv": (
        "id,parent_id,speaker,text\n3,1.0,Cy,So\n1,,Al,Hi\n2,1.0,Bo,Ho\n",
        ["Al: Hi | Cy: So", "Al: Hi | Bo: Ho"],
        "share their first turns",
    ),
    "linked-list.json": (
        {"messages": [message("b", "Ho", id=2, parent_id=1), message("a", "Hi", id=1, parent_id=None)]},
        ["a: Hi | b: Ho"],
        "",
    ),
    "no-links.csv": ("conv_id,id,reply-to,speaker,text\nc,1,,Al,Hi\nc,2,,Bo,Ho\n", ["Al: Hi | Bo: Ho"], ""),
    "a-list-a-line.jsonl": (
        lines([message("user", "Hi"), message("bot", "Ho")], [message("user", "So")]),
        ["user: Hi | bot: Ho", "user: So"],
        "",
    ),
    "keyed-lists.json": ({"d1": [message("a", "Hi")], "d2": [message("b", "Ho")]}, ["a: Hi", "b: Ho"], ""),
    "wrapped.json": (
        {"version": "one", "data": [{"turns": ["Hi"]}, {"turns": ["Ho"]}]},
        ["Speaker: Hi", "Speaker: Ho"],
        "Left out: version",
    ),
    "named-by-id.csv": ("id,chat,speaker,text\n1,d1,Al,Hi\n1,d1,Bo,Ho\n", ["Al: Hi | Bo: Ho"], ""),
    "ed-quotes.csv": (
        f'{ED}c,1,sad,P,7,"Hi,5,,a|b\nc,2,sad,P,7,So",5,,a|b\n',
        ['Speaker: "Hi | Speaker: So"'],
        "candidate replies",
    ),
    "two-quotes.tsv": ('speaker\ttext\nAl\t"Hi\nBo\tHo"\n', ['Al: "Hi | Bo: Ho"'], ""),
    "quoted.tsv": ('speaker\ttext\nAl\t"Hi\nyou"\nBo\t"""Ho"""\n', ['Al: Hi\nyou | Bo: "Ho"'], ""),
    "numbered.txt": (
        "1 your persona: I sail.\n2 Hi\tHo\t\ta|b\n1 __SILENCE__\tSo\n",
        ["Speaker: Hi | Friend: Ho", "Friend: So"],
        "label_candidates",
    ),
    "iphone.txt": (
        "\u200e[3/4/24, 9:15:01\u202fAM] Al Lee: Hi\n10:30 Note: late\n[3/4/24, 9:16:00\u202fAM] Bo left\n",
        ["Al Lee: Hi\n10:30 Note: late"],
        "Left out: notices",
    ),
    "irc.log": ("[09:15] <al> Hi\n[09:16] <bo> al: Ho\n", ["al: Hi | bo: al: Ho"], ""),
    "zoom.txt": (
        "09:15:01 From Al to Everyone:\n\tHi\n09:15:09 From Bo to Everyone:\n\tHo\n",
        ["Al: Hi | Bo: Ho"],
        "",
    ),
    "name-first.txt": ("Al (00:03):\nHi\n\nBo (00:09):\nHo\n", ["Al: Hi | Bo: Ho"], ""),
    "stamps-in-a-field.json": ({"dialogue": "[00:01] Al: Hi\n[00:02] Bo: Ho"}, ["Al: Hi | Bo: Ho"], ""),
    "voices.vtt": (
        f"WEBVTT\n\nNOTE Take 2\n\n{CUE}<v Al Lee>Hi &amp; bye</v>\n\n{CUE}then\n\n"
        f"{CUE}<v Bo>Ho</v> <v Cy>So\n",
        ["Al Lee: Hi & bye\nthen | Bo: Ho | Cy: So"],
        "NOTE Take 2",
    ),
    "cues.srt": (f"1\n{CUE}Al: Hi\n\n2\n{CUE}Bo: Ho\n".replace(".", ","), ["Al: Hi | Bo: Ho"], ""),
    "long-names.txt": (
        "Al: Hi\nKim, Bo: Ho\nAl: So\nKim, Bo: No",
        ["Al: Hi | Kim, Bo: Ho | Al: So | Kim, Bo: No"],
        "",
    ),
    "long-name-once.txt": (
        "Al: Hi\nKim, Bo: Ho\nAl: So",
        ["Al: Hi\nKim, Bo: Ho | Al: So"],
        "a speaker's name: Kim, Bo",
    ),
    "details.txt": (
        "Date: 3 May\nDuration: 00:45\n\n1. Al: Hi\n00:05\n2. Bo: Ho",
        ["Al: Hi | Bo: Ho"],
        "Date: 3 May",
    ),
    "few-stamps.txt": (
        "[09:15] Al: Hi\n[09:16] Bo: Ho\nAl: So",
        ["Al: Hi | Bo: Ho | Al: So"],
        "they have no time",
    ),
    "two-in-a-cue.srt": (
        f"1\n{CUE}Al: x < 3 > y\nBo: <i>Ho</i>\n".replace(".", ","),
        ["Al: x < 3 > y | Bo: Ho"],
        "",
    ),
    "from-r.tsv": ("speaker\ttext\n1\tAl\tHi\n2\tBo\tHo\n", ["Al: Hi | Bo: Ho"], ""),
    "survey.csv": (
        'prompt\nWhat did you ask?\n"{""ImportId"":""QID1""}"\nHi\n',
        ["user: Hi"],
        "more header rows",
    ),
    "markdown.txt": ("**Al:** Hi\n**Bo**: **Ho**\n### Al: So", ["Al: Hi | Bo: **Ho** | Al: So"], ""),
    "steps.json": (
        {"dialogue": "User: How?\nAssistant: So.\nStep 1: Boil it"},
        ["User: How? | Assistant: So.\nStep 1: Boil it"],
        "Kept in the turn above, though they look like",
    ),
    "broken-turn.json": (
        {"turns": ["A: Hi", "you", "B: Ho"]},
        ["A: Hi\nyou | B: Ho"],
        "Joined to the turn above",
    ),
    "titled.csv": ("Our talks\nspeaker,text\nAl,Hi\n", ["Al: Hi"], "line 1, above the header"),
    "unnamed.csv": ("speaker,,text\nAl,Late,Hi\n", ["Al: Hi"], "Left out: text in a column without a name"),
    "multiwoz.zip": (
        zipped(
            {"train/dialogues_001.json": (INPUTS / "system-speaker.json").read_text()}
            | dict.fromkeys(["schema.json", "dialog_acts.json", "requirements.txt"], "{}")
        ),
        [
            "USER: I need a ferry ticket. | SYSTEM: To which island? | USER: The northern one. | "
            "SYSTEM: One leaves at nine. | USER: Book it, please. | SYSTEM: It is booked."
        ],
        "the file dialog_acts.json",
    ),
    "convokit.zip": (
        zipped(
            {
                "c/utterances.jsonl": lines(message("a", "Hi")),
                "c/speakers.json": "{}",
                "__MACOSX/c/._a.csv": "",
            }
        ),
        ["a: Hi"],
        "Left out: the file c/speakers.json.",
    ),
}


@pytest.mark.parametrize("name", KINDS)
def test_other_files_of_those_kinds_lose_nothing_unannounced(name):
    content, expected, remark = KINDS[name]
    assert said(contents := read(name, content)) == expected
    assert remark in remarks(contents) if remark else not contents.remarks
