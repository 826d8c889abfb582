"""What the columns of a corpus and of a file to score mean, and how the two are joined."""

import json

import pytest

from cofactbench import CofactError, Example
from cofactbench.data import Output, ReadOptions, join_outputs, read_examples, read_outputs, without_overlap

CORPUS = [Example("a", "Rain fell."), Example("b", "Roads shut."), Example("c", "Snow came.")]


@pytest.fixture
def save(tmp_path):
    def save(text, name="file.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


def flags(*columns):
    return ReadOptions.from_flags(columns=columns)


def test_missing_ids_are_positions_and_empty_values_stay(save):
    path = save('{"text": "One", "summary": " "}\n\n{"text": null, "id": 9}\n{"text": ["A.", "B."]}', "a.jsonl")
    assert read_examples(path) == [Example("1", "One"), Example("9", ""), Example("3", "A.\nB.")]


def test_white_space_does_not_depend_on_the_format(save):
    path = save(json.dumps({"id": " 1 ", "text": " Rain\xa0fell.\r\nRoads shut.\n"}), "a.jsonl")
    assert read_examples(path) == [Example("1", "Rain fell.\nRoads shut.")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '{"document": "D", "references": ["Roads shut.", "Rain fell."]}'),
        ("a.csv", "document,reference\nD,\"['Roads shut.', 'Rain fell.']\""),
        ("a.csv", "document,reference\nD,\"['Roads shut.'\n 'Rain fell.']\""),
        ("a.csv", 'document,reference\nD,"[""Roads shut."", ""Rain fell.""]"'),
        ("a.csv", "document,Reference 1,Reference 2,Reference 3\nD,Roads shut.,Rain fell.,"),
    ],
)
def test_several_references_are_never_one_printed_list(save, name, text):
    assert read_examples(save(text, name)) == [Example("1", "D", "Roads shut.", ("Rain fell.",))]


def test_brackets_alone_make_no_list(save):
    assert read_examples(save("document,reference\n[Video] Rain,[1]")) == [Example("1", "[Video] Rain", "[1]")]


def test_summary_is_the_reference_in_a_corpus_and_the_output_in_a_file_to_score(save):
    path = save("id,document,summary\n1,D,S")
    assert read_examples(path) == [Example("1", "D", "S")]
    assert read_outputs(path) == [Output("1", "S", "D")]
    path = save("id,document,summary,reference,model\n1,D,S,R,bart")
    assert read_examples(path) == [Example("1", "D", "R")]
    assert read_outputs(path) == [Output("1", "S", "D", "R", (), "bart")]


def test_summary_beside_a_prediction_is_ambiguous(save):
    path = save("id,summary,prediction\n1,R,S")
    with pytest.raises(CofactError, match="--column summary=prediction --column reference=summary"):
        read_outputs(path)
    assert read_outputs(path, flags("summary=prediction", "reference=summary")) == [Output("1", "S", None, "R")]
    assert read_outputs(path, flags("summary=summary")) == [Output("1", "R")]


def test_one_set_of_flags_serves_a_corpus_and_its_outputs(save):
    options = flags("document=Meldung", "id=key")
    assert read_examples(save("key,meldung,text\nk,D,other"), options) == [Example("k", "D")]
    assert read_outputs(save("id,summary\nk,S"), options) == [Output("k", "S")]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["summary=pred2"], "--column summary=pred2 names none of the columns 'id', 'summary'"),
        (["sumary=id"], "Did you mean 'summary'"),
        (["system=autor"], "--column system=autor names none"),
        (["summary"], "FIELD=NAME"),
        (["summary=a", "summary=b"], "two columns"),
    ],
)
def test_a_misspelt_flag_is_never_ignored(save, columns, message):
    with pytest.raises(CofactError, match=message):
        read_outputs(save("id,summary\n1,S"), flags(*columns))


@pytest.mark.parametrize("encoding", ["utf-9", "rot13", ""])
def test_unknown_encoding(encoding):
    with pytest.raises(CofactError, match="Unknown --encoding"):
        ReadOptions(encoding)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("test.hypo", "One\u2028two\r\n\r\nnull\r\n"),
        ("a.json", '["One\\u2028two", null, "null"]'),
        ("a.csv", 'prediction\nOne\u2028two\n""\nnull\n'),
    ],
)
def test_an_empty_summary_keeps_its_place(save, name, text):
    pairs, missing = join_outputs(read_outputs(save(text, name)), CORPUS, name)
    assert (pairs, missing) == (list(zip(CORPUS, ["One\u2028two", "", "null"], strict=True)), 0)


def test_blank_lines_after_the_last_summary_are_not_summaries(save):
    pairs, _ = join_outputs(read_outputs(save("A\nB\nC\n\n \n", "a.txt")), CORPUS, "a.txt")
    assert [summary for _, summary in pairs] == ["A", "B", "C"]
    with pytest.raises(CofactError, match="4 summaries"):
        join_outputs(read_outputs(save("A\n\nC\n\n", "a.txt")), CORPUS, "a.txt")


def test_a_list_is_never_scored_as_a_summary(save):
    assert read_outputs(save('{"id": 1, "summary": ["S"]}', "a.jsonl")) == [Output("1", "S")]
    for path in (save('{"id": 1, "summary": ["S", "T"]}', "a.jsonl"), save("id,summary\n1,\"['S', 'T']\"")):
        with pytest.raises(CofactError, match="is a list"):
            read_outputs(path)


def test_an_id_may_recur_only_under_another_system(save):
    assert len(read_outputs(save("id,system,summary\n1,x,S\n1,y,T"))) == 2
    with pytest.raises(CofactError, match="row 3: the id '1' is repeated from row 2"):
        read_outputs(save("id,system,summary\n1,x,S\n1,x,T"))


def test_join_is_by_id_and_reports_both_kinds_of_gap(save, caplog):
    outputs = read_outputs(save('{"c": "C", "z": "Z", "a": "A"}', "a.json"))
    assert join_outputs(outputs, CORPUS, "a.json") == ([(CORPUS[0], "A"), (CORPUS[2], "C")], 1)
    assert "1 of its 3 ids are not in the corpus, and are left out: 'z'" in caplog.text


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ([Output(None, "S")] * 2, "2 summaries and the corpus has 3"),
        ([Output("a", "S"), Output("a", "T")], "the id 'a' is repeated"),
        ([Output("a", "S"), Output(None, "T")], "number 2 has no id"),
        ([Output("x", "S")], r"none of its ids \('x'\).*'a', 'b', 'c'"),
        ([Output("a", "S", "roads  shut.")], "example 'a' was written for the document of example 'b'"),
    ],
)
def test_wrong_joins_are_refused(outputs, message):
    with pytest.raises(CofactError, match="mine.csv.*" + message):
        join_outputs(outputs, CORPUS, "mine.csv")


def test_ids_from_zero_never_meet_positions_from_one():
    corpus = [Example("1", "Rain fell."), Example("2", "Roads shut.")]
    with pytest.raises(CofactError, match="count from 0"):
        join_outputs([Output("0", "Rain."), Output("1", "Roads.")], corpus, "a.csv")


def test_some_ids_are_never_guessed_to_be_positions_from_one(save):
    unnamed, named = (read_examples(save(text)) for text in ("text\nA\nB\nC", "id,text\n1,A\n2,B\n3,C"))
    with pytest.raises(CofactError, match="could count from 0 or from 1"):
        join_outputs([Output("2", "S")], unnamed, "a.csv")
    for output, corpus in ((Output("2", "S"), named), (Output("2", "S", "B"), unnamed), (Output("3", "S"), unnamed)):
        assert join_outputs([output], corpus, "a.csv") == ([(corpus[int(output.id) - 1], "S")], 2)


def test_a_tilde_that_names_no_user_is_part_of_the_name():
    with pytest.raises(CofactError, match="no such file"):
        read_outputs("~no-such-user/a.csv")


def test_an_article_in_both_splits_is_left_out_of_training():
    assert without_overlap(CORPUS, [Example("a", " ROADS\n shut. ")]) == ([CORPUS[0], CORPUS[2]], 1)


def test_real_files_match_a_plain_json_reading(shared_data):
    path = shared_data / "outputs" / "xsum-brio.jsonl"
    with path.open(encoding="utf-8") as lines:
        expected = {row["id"]: row["summary"].strip() for row in map(json.loads, lines)}
    pairs, missing = join_outputs(read_outputs(path), read_examples(shared_data / "xsum" / "test.jsonl"), path)
    assert ({example.id: summary for example, summary in pairs}, missing) == (expected, 2)
