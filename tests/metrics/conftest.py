import pytest


@pytest.fixture
def warm(context):
    """A float32 context on an empty store, which keeps pretrained models loaded from test to test."""
    from metric_kit import WarmContext

    return WarmContext(context.store, "cpu", "float32")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Each metric's settings for tiny random checkpoints of the paper's architectures."""
    import transformers

    import metric_kit as kit

    def saved(make, **options):
        return make(tmp_path_factory.mktemp("tiny"), **options)[0]

    t5, reader = saved(kit.tiny_t5), saved(kit.tiny_bert, model_class=transformers.BertForQuestionAnswering)
    questions = {"qg_model": t5, "qg_format": "answer-context", "qa_model": reader}
    return {
        "qags": questions,
        "qafacteval": questions | {"overlap_model": saved(kit.tiny_quip)},
        "factcc": {"model": saved(kit.tiny_bert)},
        "ft-c": {"model": saved(kit.tiny_luke)},
        "summac": {"model": saved(kit.tiny_albert)},
        "coco": {"model": saved(kit.tiny_bart)},
        "minicheck": {"model": t5},
    }
