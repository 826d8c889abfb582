"""PEGASUS, the row that the paper compares every method with."""

from cofactbench import BackboneSystem, CofactError, SearchSettings, Task


class Pegasus(BackboneSystem[SearchSettings]):
    """The dataset's own PEGASUS, decoded plainly, whatever --backbone is."""

    title = "PEGASUS"
    labels = dict.fromkeys(("paper", "compact"), "original weights")
    source = "Zhang, Zhao, Saleh and Liu 2020"
    departures = "It searches with the run's beams, not the checkpoint's 8."
    brings_backbone = False
    backbone_flag = "--system backbone --backbone NAME, in place of --system pegasus"

    @classmethod
    def backbone_of(cls, task: Task) -> str:
        if (published := task.corpus.dataset.backbone) is None:
            raise CofactError(
                f"No PEGASUS was published for {task.dataset}. Use --dataset xsum or cnndm, or {cls.backbone_flag}."
            )
        return published
