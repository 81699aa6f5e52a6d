"""What is ambiguous is refused, with options that work."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from collection.loading.options import ReadOptions
from tests.support.people import fields_of
from tests.support.reading import advice, read, refusal, said
from tests.support.studies import dialogue, export, load, run

pytestmark = pytest.mark.once
AL_BO = ["Al: Hi there | Bo: Ho there"]
ASKED = ["Speaker: How are you? | Friend: Fine, thank you. | Speaker: What is new? | Friend: Not very much."]
EXCHANGES = [("How are you?", "Fine, thank you."), ("What is new?", "Not very much.")]
MESSAGES = [{"speaker": "Al", "text": "Hi there"}, {"speaker": "Bo", "text": "Ho there"}]
# Each file, its first advice, and what that gives.
CASES = {
    "chat-as-prompt.json": (
        {"prompt": "\n\nHuman: Hi\n\nAssistant: Ho\n\nHuman: So\n\nAssistant:", "chosen": "No"},
        "--column turns=prompt",
        ["Human: Hi | Assistant: Ho | Human: So"],
    ),
    "messages-as-prompt.json": (
        {"prompt": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Ho"}]},
        "--column turns=prompt",
        ["user: Hi | assistant: Ho"],
    ),
    "prompt-and-history.json": (
        {"prompt": "So then", "history": ["Al: Hi there", "Bo: Ho there"]},
        "--column turns=history",
        AL_BO,
    ),
    "late-template.json": (
        {"dialogue": "See:\n[INST] Hi\n[/INST] Ho"},
        "--format plain",
        ["Speaker: See: | Friend: [INST] Hi | Speaker: [/INST] Ho"],
    ),
    "segments.json": ({"text": "Hi there Ho there", "segments": MESSAGES}, "--column turns=segments", AL_BO),
    "wrapped.json": ({"train": [{"convo": 1, "delexed": MESSAGES}]}, "--column turns=delexed", AL_BO),
    "counters.csv": (
        "call,line_index,side,text\n7,0,Al,Hi there\n7,1,Bo,Ho there\n8,0,Al,Hi\n8,1,Al,So\n8,2,Bo,No\n",
        "--column speaker=side --column id=call",
        [*AL_BO, "Al: Hi | Al: So | Bo: No"],
    ),
    "sides.csv": (
        "conv_id,B4,text\n1,0,Hi\n1,0,So\n1,1,Ho\n",
        "--column speaker=B4",
        ["0: Hi | 0: So | 1: Ho"],
    ),
    "separator-in-text.jsonl": (
        None,
        "--turn-separator '|EOM|'",
        ["Teacher: How did you start? | Student: I added them."],
    ),
    "one-line.json": (
        {"dialogue": "Al: Hi there. Bo: Ho there"},
        "--format inline",
        ["Al: Hi there. | Bo: Ho there"],
    ),
    "own-names.csv": (
        "room,by,kind,body\n1,Al,text,Hi there\n1,Bo,text,Ho there\n2,Al,text,So then\n2,Cy,text,No then\n",
        "--column text=body --column speaker=by --column id=room",
        [*AL_BO, "Al: So then | Cy: No then"],
    ),
    "author.json": (
        {
            "chat": [
                {"at": f"09:1{n}", "lang": "en", "author": who, "text": text}
                for n, (who, text) in enumerate([("Al", "Hi there"), ("Bo", "Ho there")])
            ]
        },
        "--column speaker=author",
        AL_BO,
    ),
    "author.csv": ("id,author,text\n1,Al,Hi there\n1,Bo,Ho there\n", "--column speaker=author", AL_BO),
    "numbers.csv": ("id,speaker,value,body\n1,Al,3,Hi there\n1,Bo,4,Ho there\n", "--column text=body", AL_BO),
    "times.csv": (
        "id,from,who,text\n1,00:01,Al,Hi there\n1,00:02,Bo,Ho there\n",
        "--column speaker=who",
        AL_BO,
    ),
    "newest-first.csv": (
        "id,time,speaker,text\n1,2024-01-01 10:01,Bo,Ho there\n1,2024-01-01 10:00,Al,Hi there\n",
        "--column turn=time",
        AL_BO,
    ),
    "one-number.csv": (
        "id,Turn,speaker,text\n1,1,Al,Hi\n1,1,Al,So\n",
        "--set-aside Turn",
        ["Al: Hi | Al: So"],
    ),
    "addressees.csv": (
        "conv_id,speaker,reply_to,text\n1,Al,Bo,Hi there\n1,Bo,Al,Ho there\n",
        "--set-aside reply_to",
        AL_BO,
    ),
    "lost-parent.csv": (
        "id,parent_id,speaker,text\n2,1,Al,Hi there\n3,2,Bo,Ho there\n",
        "--format threads",
        AL_BO,
    ),
    "exchanges.json": (
        {"conversation": [{"input": one, "output": other} for one, other in EXCHANGES]},
        "--format exchanges --column turn_1=input --column turn_2=output",
        ASKED,
    ),
    "exchange-rows.json": (
        [{"conv_id": 1, "prompt": one, "response": other} for one, other in EXCHANGES],
        "--format exchanges --column turn_1=prompt --column turn_2=response",
        ASKED,
    ),
    "newest-first.json": (
        {
            "messages": [
                {"sender": {"name": who}, "timestamp_ms": at, "text": f"{text} there"}
                for who, at, text in [("Bo", 2, "Ho"), ("Al", 1, "Hi")]
            ]
        },
        "--column turn=timestamp_ms",
        AL_BO,
    ),
    "afternoon.csv": (
        "Sent,speaker,text\n4/3/2024 1:05 PM,Bo,Ho there\n4/3/2024 11:50 AM,Al,Hi there\n",
        "--column turn=Sent",
        AL_BO,
    ),
    "numbered-again.csv": (
        "turn,speaker,text\n1,Al,Hi there\n2,Bo,Ho there\n1,Cy,So\n",
        "--format runs",
        [*AL_BO, "Cy: So"],
    ),
    "blank-rows.csv": (
        "speaker,text\nAl,Hi there\nBo,Ho there\n,\nAl,So\nCy,No\n",
        "--format blocks",
        [*AL_BO, "Al: So | Cy: No"],
    ),
    "one-id-twice.csv": (
        "id,speaker,text\n1,Al,Hi there\n1,Bo,Ho there\n\n1,Al,So\n1,Cy,No\n\n2,Al,Go\n",
        "--format blocks",
        [*AL_BO, "Al: So | Cy: No", "Al: Go"],
    ),
    **{
        f"by-{name}.csv": (
            f"id,{name},speaker,text\n1,12,Bo,Ho there\n1,3,Al,Hi there\n",
            f"--column turn={name}",
            AL_BO,
        )
        for name in ["message_index", "seq", "begin_time", "start_ms", "tmin"]
    },
    **{
        f"counted-{first}.csv": (
            f"conv_id,tour,speaker,text\n1,{first},Al,So\n1,{second},Bo,Ho\n1,{third},Al,Hi\n",
            "--column turn=tour",
            [expected],
        )
        for first, second, third, expected in [
            (90, 50, 7, "Al: Hi | Bo: Ho | Al: So"),
            (2, 3, 1, "Al: Hi | Al: So | Bo: Ho"),
        ]
    },
    **{
        f"at-{number}.csv": (
            f"id;timestamp;speaker;text\n1;{later};Bo;Ho there\n1;{earlier};Al;Hi there\n",
            "--column turn=timestamp",
            AL_BO,
        )
        for number, (earlier, later) in enumerate(
            [
                ("2024-01-05 10:00:00+00", "2024-01-05 10:01:00.5+00"),
                ("2024-01-05 10:00:00 UTC", "2024-01-05 10:01:00 UTC"),
                ("Jan 31, 2024 11:00 AM", "Feb 1, 2024 1:00 PM"),
                ("0 days 00:00:50", "1 days 00:00:10"),
                ("0,25", "0,5"),
            ]
        )
    },
    "blank-time.csv": (
        "time,speaker,text\n10:02,Al,Hi there\n,Bo,Ho there\n10:00,Al,So\n",
        "--set-aside time",
        [f"{AL_BO[0]} | Al: So"],
    ),
    "counted-for-each.csv": (
        "participant,conv_id,speaker,text\nP1,1,Al,Hi there\nP1,1,Bo,Ho there\nP2,1,Al,So\nP2,1,Bo,No\n",
        "--format runs",
        [*AL_BO, "Al: So | Bo: No"],
    ),
    "message-and-response.csv": (
        "conv_id,message,response\n" + "".join(f'7,{one},"{other}"\n' for one, other in EXCHANGES),
        "--format exchanges --column turn_1=message --column turn_2=response",
        ASKED,
    ),
    "numbered-replies.csv": (
        "turn_1,reply_1,turn_2,reply_2\n" + ",".join(f'"{text}"' for pair in EXCHANGES for text in pair),
        "--column turn_1=turn_1 --column turn_2=reply_1 --column turn_3=turn_2 --column turn_4=reply_2",
        ASKED,
    ),
    "roles.json": (
        {"turns": ["Hi there", "Ho there"], "roles": ["Al", "Bo"]},
        "--column speakers=roles",
        AL_BO,
    ),
    "grouped.json": ({"turns": [MESSAGES[:1], MESSAGES[1:]]}, "--format exchanges", AL_BO),
    "aggregated.csv": (
        """id,speaker,text\n1,"['Al', 'Bo']","['Hi there', 'Ho there']"\n2,['Cy'],['So']\n""",
        "--column turns=text",
        [*AL_BO, "Cy: So"],
    ),
    **{
        f"by-{name}.json": (
            {"messages": [{name: side, "text": text} for side, text in [(0, "Hi"), (0, "So"), (1, "Ho")]]},
            f"--column speaker={name}",
            ["0: Hi | 0: So | 1: Ho"],
        )
        for name in ["senderWorkerId", "is_human", "isBot", "is_from_me"]
    },
    "sessions.csv": (
        "session_id,prompt,response\n" + "".join(f'7,{one},"{other}"\n' for one, other in EXCHANGES),
        "--format exchanges --column turn_1=prompt --column turn_2=response --column id=session_id",
        ASKED,
    ),
    "id-of-a-speaker.csv": (
        "room,id,text\n1,Al,Hi there\n1,Bo,Ho there\n2,Cy,So\n2,Cy,No\n",
        "--column id=room --column speaker=id",
        [*AL_BO, "Cy: So | Cy: No"],
    ),
    "id-of-a-client.csv": (
        "id,session,speaker,text\n7,1,Al,Hi there\n7,1,Bo,Ho there\n8,1,Al,So\n8,2,Al,No\n",
        "--format runs",
        [*AL_BO, "Al: So", "Al: No"],
    ),
    "label-studio.json": (
        [{"id": 1, "annotations": [{"result": []}], "data": {"lines": MESSAGES}}],
        "--column turns=lines",
        AL_BO,
    ),
    "langchain.json": (
        [
            {"type": who, "data": {"content": text, "type": who}}
            for who, text in [("human", "Hi"), ("ai", "Ho")]
        ],
        "--column speaker=type",
        ["human: Hi | ai: Ho"],
    ),
    "lone-template.json": (
        {"text": "[INST] Hi [/INST] Ho"},
        "--column turns=text",
        ["user: Hi | assistant: Ho"],
    ),
    "kakao.txt": (
        "Talk with Bo\n--- Monday, March 4, 2024 ---\n[Al] [9:15 AM] Hi there\n"
        "--- Tuesday, March 5, 2024 ---\n[Bo] [9:16 AM] Ho there\n",
        "--format chat",
        AL_BO,
    ),
    "line.txt": (
        "Chat with Bo\nMon, 04/03/2024\n09:15\tAl\tHi there\n\nTue, 05/03/2024\n09:16\tBo\tHo there\n",
        "--format chat",
        AL_BO,
    ),
    "headings.txt": (
        "Dialogue 1\nAl: Hi there\n\nBo: Ho there\n-----\nAl: So\nCy: No\n",
        "--format blocks",
        [*AL_BO, "Al: So | Cy: No"],
    ),
    "parallel.json": (
        {"utt": ["Hi there", "Ho there"], "speaker": ["Al", "Bo"]},
        "--column turns=utt",
        AL_BO,
    ),
    "pairs.json": ({"turns": [["Al", "Hi there"], ["Bo", "Ho there"]]}, "--format pairs", AL_BO),
    "blocks.txt": (
        "Al: Hi there\nBo: Ho there\n\nAl: So\nCy: No\n",
        "--format blocks",
        [*AL_BO, "Al: So | Cy: No"],
    ),
    "titled.txt": ("In May\n[09:15] Al: Hi there\n[09:16] Bo: Ho there\n", "--format chat", AL_BO),
    "eou.txt": (
        "Hi __eou__ Ho __eou__\nSo , then __eou__\n",
        "--turn-separator __eou__",
        ["Speaker: Hi | Friend: Ho", "Speaker: So , then"],
    ),
    "notepad.csv": ("speaker,text\nZoë,Hi\n".encode("utf-16"), "--encoding utf-16", ["Zoë: Hi"]),
}


@pytest.mark.parametrize("name", CASES)
def test_the_first_advice_gives_the_right_result_and_all_of_it_works(name):
    content, first, expected = CASES[name]
    error = refusal(name, content)
    assert advice(error)[0] == first
    results = [said(read(name, content, ReadOptions().following(each))) for each in error.remedies]
    assert results[0] == expected
    for never in ("=at", "=lang", "=kind", "=Hi", "=Al"):
        assert not any(never in each for each in advice(error))


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "", {}, "it is empty"),
        ("a.csv", "Al,Hi there.\nBo,Ho there.\nAl,So\n", {}, "add a row of names on top"),
        ("a.csv", "1,Al,text,Hi there\n1,Bo,text,Ho there\n", {}, "add a row of names on top"),
        ("a.csv", "id,parent_id,speaker,text\n1,2,Al,Hi\n2,1,Bo,Ho\n", {}, "in a circle"),
        ("a.csv", "speaker,text\nAl,Hi\n", {"set_aside": ["turn"]}, "no column `turn` to set aside"),
        ("a.json", {"turns": ["Hi"], "Event": "A call"}, {"columns": ["context=Evnt"]}, "no column `evnt`"),
        ("a.json", {"turns": {"speaker": [0], "text": ["a", "b"]}}, {}, "speaker has 1, text has 2"),
        ("a.json", {"turns": "A: Hi\nB: Ho"}, {"turn_separator": "|"}, "stands nowhere between"),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\nHi\n", {}, "names no speaker"),
        ("a.json", {"turns": [{"text": MESSAGES}]}, {}, "is a list of other messages"),
        ("a.json", [{"type": "human", "data": {"x": "Hi"}}, {"type": "ai", "data": {}}], {}, "is missing"),
        (
            "a.json",
            {"turns": [{"role": "user", "content": [{"type": "input_text"}]}]},
            {},
            "missing or blank",
        ),
        ("a.cha", "@Begin\n*CHI:\tHi", {}, "a .cha file is read only as JSON"),
        ("a.csv", """id,turns\n1,"{'text': ['Hi', 'Ho']}"\n""", {}, "`turns` holds an object"),
        ("a.zip", b"PK", {}, "can't be unpacked"),
    ],
)
def test_where_no_option_works_the_cause_is_named_and_none_is_advised(name, content, options, message):
    error = refusal(name, content, **options)
    assert message in str(error)
    assert not error.remedies


def test_an_id_that_comes_back_may_be_either_dialogue():
    content = "id,speaker,text\n1,Al,Hi\n2,Bo,Ho\n1,Cy,So\n"
    assert advice(refusal("a.csv", content)) == ["--format plain", "--format runs"]
    assert said(read("a.csv", content, format="plain")) == ["Al: Hi | Cy: So", "Bo: Ho"]
    assert said(read("a.csv", content, format="runs")) == ["Al: Hi", "Bo: Ho", "Cy: So"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "conv_id,speaker,text\n1,Al,Hi\n1,Bo,Ho\nNA,Al,So\n", "line 4: `conv_id` is NA"),
        ("a.txt", "0.50 2.10 A: Hi\n2.20 3.90 B: Ho\n", "names would hold times"),
        ("a.txt", "F000 [006.29-008.23]: Hi\nM000 [007.57-010.47]: Ho\n", "names would hold times"),
    ],
)
def test_a_blank_as_an_id_or_times_in_a_name_are_taken_only_on_request(name, content, cause):
    error = refusal(name, content)
    assert (cause in str(error), advice(error)) == (True, ["--format plain"])


def test_dates_that_sort_in_two_ways_are_refused():
    content = "at,speaker,text\n1/2/2024,Al,Hi\n2/1/2024,Bo,Ho\n"
    assert "with the day or the month first" in str(refusal("a.csv", content, columns=["turn=at"]))


def test_the_message_for_a_separator_names_the_field():
    assert "`conversation` has several turns" in str(refusal("separator-in-text.jsonl"))


@pytest.mark.django_db
def test_a_dialogue_that_a_file_gives_two_base_turns_is_two_items():
    both = [dialogue(1, base_turn=1), dialogue(1, base_turn=3)]
    for records in (both, both[::-1], both[1:]):
        load(records)
        stored = [(each["id"], each["base_turn"]) for each in export("--format", "dialogues")]
        assert stored == [("d1", 1), ("d1-2", 3)]


def uploaded(page, content):
    page("upload", {"upload": "store", "source": SimpleUploadedFile("t.csv", content), "base_turn": "none"})
    run("sweep")
    return page("upload")


@pytest.mark.django_db(transaction=True)
def test_the_upload_page_tells_bad_rows_from_a_bad_mapping(page):
    study = load(1)
    shown = uploaded(page, b"id,author,text\n1,Al,Hi\n1,Bo,Ho\n")
    assert "Which field of t.csv is which?" in shown.text
    assert "Only some records" not in shown.text
    assert "Which field" not in uploaded(page, "speaker,text\nZoë,Hi\n".encode("cp1252")).text
    shown = uploaded(page, b"id,speaker,text\n1,Al,Hi\n2,Bo,Ho\n1,Cy,So\n")
    assert "set “Format” to “A new dialogue where the id changes" in shown.text
    shown = uploaded(page, b"id,speaker,text\n1,Al,Hi\n1,Bo,Ho\n2,Al,\n")
    assert "Only some of its records are bad" in shown.text
    for _ in range(2):
        page("upload", {"skip": shown.one("[name=skip]").get("value")})
    run("sweep")
    page("upload", fields_of(page("upload")) | {"confirm": page("upload").one("[name=confirm]").get("value")})
    run("sweep")
    assert list(study.dialogues.order_by("pk").values_list("public_id", flat=True)) == ["d1", "1"]
