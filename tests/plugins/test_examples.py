"""Everything in examples/, and the scores of the first metric of docs/plugins.md."""

import json
import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
import torch
import transformers

import cofactbench
import tiny_models
from manual import ROOT, blocks, read
from metric_kit import tiny_bert

EXAMPLES = ROOT / "examples"


def passes(*targets, **flags):
    findings = cofactbench.check(*targets, **flags)
    return len(findings) > 1 and set(findings["result"]) == {"ok"}


def test_digits(command):
    Path("digits.py").write_text(blocks(read("docs/plugins.md"))[0].text)
    Path("mine.csv").write_text("document,summary\nRain.,A 12\nSnow.,\nFog.,7\n")
    [row] = command("score", "mine.csv", "--plugin", "digits.py", "--metrics", "digits", "--samples", "out.jsonl")
    assert (row["system"], row["mean"], row["n"]) == ("mine", 0.5, 3)
    assert [json.loads(line)["scores"]["digits"] for line in Path("out.jsonl").read_text().splitlines()] == [0.5, 0, 1]


def test_plain_metric():
    file, summaries = EXAMPLES / "plain_metric.py", ["It cost 35 in 2019.", "It rained.", ""]
    results = cofactbench.score(summaries=summaries, documents=["3.5 in 2019"] * 3, plugin=file, metrics="numbers")
    items = list(results.items())
    assert [item["scores"]["numbers"] for item in items] == [0.5, None, 0]
    assert items[0]["evidence"]["numbers"] == {"absent": ["35"]}
    assert passes(file)


def test_model_metric(tmp_path):
    name, model, tokenizer = tiny_bert(tmp_path / "encoder", model_class=transformers.BertModel)
    document, summaries = "Rain fell all night in the valley.", ["Fog.", "Two roads are shut today."]
    flags = {"plugin": EXAMPLES / "model_metric.py", "settings": {"model": name, "similarity.max_tokens": 16}}
    results = cofactbench.score(
        summaries=summaries, documents=[document] * 2, metrics="similarity", dtype="float32", **flags
    )

    @torch.inference_mode()
    def embed(text):
        return model(**tokenizer(text, truncation=True, max_length=16, return_tensors="pt"))[0].mean(1)

    expected = [torch.cosine_similarity(embed(document), embed(summary)).item() for summary in summaries]
    assert list(results.samples["similarity"]) == pytest.approx(expected, abs=1e-5)
    assert passes(**flags)


def test_decoder_equals_generate_with_the_same_bias(backbone):
    documents, file = tiny_models.documents(5), EXAMPLES / "decoder.py"
    Path("news.txt").write_text("\n".join(documents))
    settings = {"prompt": "", "num_beams": 1, "max_new_tokens": 8, "bonus": 3}
    flags = {"plugin": file, "backbone": backbone, "settings": settings, "dtype": "float32"}
    found = cofactbench.run("copy-bias", data="news.txt", metrics="length", **flags).samples.groupby("system")[
        "summary"
    ]

    model, tokenizer, expected = tiny_models.model("t5"), tiny_models.tokenizer("t5"), []
    for document in documents:
        ids = tokenizer(document, return_tensors="pt").input_ids
        bias = {(token,): 3.0 for token in ids[0, :-1].tolist()}
        output = model.generate(ids, max_new_tokens=8, sequence_bias=bias)
        expected.append(tokenizer.decode(output[0], skip_special_tokens=True))
    assert list(found.get_group("copy-bias")) == expected != list(found.get_group("backbone"))
    assert passes(**flags)


def test_package_is_found_once_installed_and_an_edit_to_any_of_its_files_shows(tmp_path):
    from hatchling.builders.wheel import WheelBuilder

    [wheel] = WheelBuilder(str(EXAMPLES / "package")).build(directory=str(tmp_path), versions=["standard"])
    with ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")

    def run(*arguments):
        line = [sys.executable, "-m", "cofactbench", *arguments, "--format", "json"]
        done = subprocess.run(line, env=os.environ | {"PYTHONPATH": "site"}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["rows"]

    arguments = ["run", "--dataset", "weather", "--system", "last-sentence", "--metrics", "compression"]
    [first] = run(*arguments)
    assert first["mean"] == 11 / 4
    (tmp_path / "site" / "cofactbench_example" / "helper.py").write_text("LIMIT = 2\n")
    assert run(*arguments)[0]["signature"] != first["signature"]
